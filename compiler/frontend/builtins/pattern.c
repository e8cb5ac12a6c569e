#include "compiler/frontend/builtins/pattern.h"

#include <string.h>

static const char ELLIPSIS[] = "...";

// The terms of a pattern take about as much memory as this many steps of any other work.
enum { PATTERN_EFFORT = 64 };

bool is_ellipsis_word(const char *word) {
  return g_str_has_prefix(word, ELLIPSIS);
}

int term_find(const Term *term, const char *word) {
  for (int i = 0; i < term->word_count; i++)
    if (g_str_equal(term->word[i], word))
      return i;
  return -1;
}

void term_append(Elaborator *self, Term *term, const char *word, int axis) {
  if (term_find(term, word) >= 0)
    fail(self, "'%s' appears twice in \"%s\"", word, term->text);
  if (term->word_count == MAX_TERM_WORDS)
    fail(self, "a tensor may have at most %d axes", MAX_RANK);
  term->word[term->word_count] = word;
  term->axis[term->word_count++] = axis;
}

static size_t word_length(const char *text) {
  if (is_ellipsis_word(text))
    return strlen(ELLIPSIS);
  size_t length = 0;
  while (g_ascii_isalpha(text[length]) || text[length] == '_' ||
         (length > 0 && g_ascii_isdigit(text[length])))
    length++;
  return length;
}

static Term parse_term(Elaborator *self, const char *start, size_t length) {
  Term term = {.text = g_strstrip(arena_printf(self->arena, "%.*s", (int)length, start))};
  bool grouped = false;
  for (const char *at = term.text; *at; at += MAX(word_length(at), 1)) {
    if (word_length(at) > 0) {
      term_append(self, &term, arena_printf(self->arena, "%.*s", (int)word_length(at), at), term.axis_count);
      term.has_ellipsis |= is_ellipsis_word(at);
      term.ellipsis_grouped |= is_ellipsis_word(at) && grouped;
      term.axis_count += !grouped;
    } else if (*at == (grouped ? ')' : '(') || (*at == '1' && !grouped && !g_ascii_isalnum(at[1]))) {
      grouped = *at == '(';
      term.has_groups = true;
      term.axis_count += !grouped;
    } else if (!g_ascii_isspace(*at)) {
      fail(self, "unexpected '%.*s' in the pattern \"%s\"", (int)(g_utf8_next_char(at) - at), at, term.text);
    }
  }
  if (grouped)
    fail(self, "a '(' is not closed in the pattern \"%s\"", term.text);
  return term;
}

Pattern parse_pattern(Elaborator *self, const char *text) {
  spend(self, PATTERN_EFFORT + (int64_t)strlen(text));
  const char *arrow = strstr(text, "->");
  if (!arrow)
    fail(self, "the pattern \"%s\" needs '->' before the axes of the result", text);
  Pattern pattern = {.output = parse_term(self, arrow + 2, strlen(arrow + 2))};
  for (const char *start = text; start <= arrow;) {
    size_t length = MIN(strcspn(start, ","), (size_t)(arrow - start));
    VECTOR_PUSH(self->arena, pattern.inputs, parse_term(self, start, length));
    start += length + 1;
  }
  return pattern;
}

int term_fit(Elaborator *self, const Term *term, const Tensor *tensor) {
  int covered = tensor->axes.shape.rank - (term->axis_count - term->has_ellipsis);
  if (covered < 0 || (covered > 0 && !term->has_ellipsis))
    fail(self, "\"%s\" does not describe a tensor %s%s", term->text, axes_text(self, &tensor->axes),
         term->word_count == 1 ? "; the names of axes are separated by spaces" : "");
  return covered;
}

Term term_expand(Elaborator *self, const Term *term, int count) {
  int at = term_find(term, ELLIPSIS);
  if (at < 0)
    return *term;
  int spread = !term->ellipsis_grouped, added = spread * (count - 1);
  Term result = {.axis_count = term->axis_count + added, .has_groups = term->has_groups, .text = term->text};
  for (int i = 0; i < term->word_count; i++) {
    for (int j = 0; i == at && j < count; j++)
      term_append(self, &result, arena_printf(self->arena, "%s%d", ELLIPSIS, count - 1 - j),
                  term->axis[i] + spread * j);
    if (i != at)
      term_append(self, &result, term->word[i], term->axis[i] + (i > at ? added : 0));
  }
  return result;
}
