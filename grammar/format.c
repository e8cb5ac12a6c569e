// Prints the tokens again. The layout pass has settled what each one is, and the comments and line breaks are
// what lies between them.
#include "grammar/format.h"

#include "grammar/parse.h"
#include "grammar/tokens.h"

#include <string.h>

enum { INDENT = 2, SPACES_BEFORE_COMMENT = 2, MOST_BREAKS = 2 };

typedef struct {
  int indent, width;     // in characters; the width includes the indent
  const char *code;      // without the indent
  const char *afterword; // the comment that follows the code, or NULL
} Line;

// The columns of the lines that begin inside a bracket, and of one that begins by closing it.
typedef struct {
  int inside, closer;
  int value; // in a body: where the value of the statement under way begins, if beside its `=`; else 0
} Margins;

typedef struct {
  Arena *arena;
  VECTOR(Line) lines;
  Line line;     // under way
  GString *code; // of that line
  VECTOR(Margins) brackets;
  const Token *previous; // printed; NULL at first
  bool after_prefix;     // it is a minus sign with no left operand
} Formatter;

// ---- Spaces

static bool is_in_body(const Token *token) {
  return !token->bracket || token->bracket->opens_body;
}

static bool closes_body(const Token *token) {
  return token->kind == '}' && token->bracket->opens_body;
}

static bool is_slice_colon(const Token *token) {
  return token->kind == ':' && token->bracket && token->bracket->kind == '[';
}

static bool wants_space(const Formatter *formatter, const Token *token) {
  const Token *previous = formatter->previous;
  int left = previous->kind, right = token->kind;
  if (previous->opens_body || closes_body(token))
    return !(previous->opens_body && closes_body(token));
  if (is_opener(left) || is_closer(right) || right == ',' || right == ';' || is_slice_colon(previous))
    return false;
  if (left == '.' || left == TOKEN_ELLIPSIS || formatter->after_prefix)
    return false;
  if (right == ':')
    return left == ',';
  if (right == '.')
    return left == TOKEN_NUMBER; // which would take the dot for its own
  if (right == '(' || right == '[')
    return !ends_operand(left) && left != TOKEN_METHOD && left != TOKEN_TRAIN && left != TOKEN_FN;
  return true;
}

// ---- Margins

static Margins *margins(const Formatter *formatter) {
  return &formatter->brackets.items[formatter->brackets.count - 1];
}

static bool begins_statement(const Formatter *formatter, const Token *token) {
  const Token *previous = formatter->previous;
  return !previous || token[-1].kind == TOKEN_NEWLINE || previous->kind == ';' || previous->opens_body;
}

// Of a line that begins with this token, or of a comment above it.
static int indent_for(const Formatter *formatter, const Token *token) {
  const Token *previous = formatter->previous;
  Margins here = *margins(formatter);
  if (begins_statement(formatter, token) || token->kind == TOKEN_END || is_closer(token->kind) ||
      closes_body(previous) || token->opens_body)
    return here.inside;
  if (is_in_body(token))
    return here.value ? here.value : here.inside + INDENT;
  return previous->kind == '=' || previous->kind == TOKEN_ARROW ? here.inside + INDENT : here.inside;
}

static void note_value(Formatter *formatter, const Token *token, bool begins_line) {
  if (begins_statement(formatter, token))
    margins(formatter)->value = 0;
  else if (formatter->previous->kind == '=' && !begins_line)
    margins(formatter)->value = formatter->line.width;
}

// A body is indented from its statement. Another bracket's lines stand under its first item.
static void open_bracket(Formatter *formatter, const Token *bracket) {
  int outside = margins(formatter)->inside;
  Margins inner = bracket->opens_body ? (Margins){outside + INDENT, .closer = outside}
                                      : (Margins){formatter->line.width, .closer = formatter->line.indent};
  VECTOR_PUSH(formatter->arena, formatter->brackets, inner);
}

// ---- Lines

static void end_line(Formatter *formatter) {
  formatter->line.code = arena_printf(formatter->arena, "%s", formatter->code->str);
  VECTOR_PUSH(formatter->arena, formatter->lines, formatter->line);
  formatter->line = (Line){0};
  g_string_truncate(formatter->code, 0);
}

static void begin_line(Formatter *formatter, int breaks, int indent) {
  for (int i = 0; i < MIN(breaks, MOST_BREAKS) && (formatter->code->len || formatter->lines.count); i++)
    end_line(formatter);
  formatter->line.indent = formatter->line.width = indent;
}

static void append(Formatter *formatter, const char *text, size_t length) {
  g_string_append_len(formatter->code, text, (gssize)length);
  formatter->line.width += (int)g_utf8_strlen(text, (gssize)length);
}

// Code that was commented out, and marks that point at the line above, depend on their columns.
static bool keeps_first_column(const char *comment, const Source *source) {
  bool prose = comment[1] == ' ' && g_unichar_isalnum(g_utf8_get_char(comment + 2));
  return !prose && (comment == source->text || comment[-1] == '\n');
}

// Prints the comments from `gap` to the token, and begins the token's line if it has a new one.
static bool print_gap(Formatter *formatter, const char *gap, const Token *token) {
  const Source *source = token->location.source;
  const char *end = source->text + token->location.offset;
  const Token *previous = formatter->previous;
  bool breaks_line = !previous || memchr(gap, '\n', end - gap),
       at_opener = previous && is_opener(previous->kind);
  if (breaks_line && at_opener)
    margins(formatter)->inside = margins(formatter)->closer + INDENT;
  int indent = indent_for(formatter, token), breaks = 0;
  while (gap < end) {
    if (*gap != '#') {
      breaks += *gap++ == '\n';
      continue;
    }
    int length = (int)strcspn(gap, "\n");
    const char *comment = g_strchomp(arena_printf(formatter->arena, "%.*s", length, gap));
    if (previous && breaks == 0) {
      formatter->line.afterword = comment;
    } else {
      begin_line(formatter, at_opener ? 1 : breaks, keeps_first_column(gap, source) ? 0 : indent);
      append(formatter, comment, strlen(comment));
      at_opener = false;
    }
    gap += length;
    breaks = 0;
  }
  bool closes = is_closer(token->kind);
  if (token->kind == TOKEN_END)
    begin_line(formatter, 1, 0);
  else if (breaks_line)
    begin_line(formatter, at_opener || closes ? 1 : breaks, closes ? margins(formatter)->closer : indent);
  return breaks_line;
}

// A string is printed as it was written, splices and all.
static const Token *end_of_word(const Token *token) {
  for (int depth = 0;; token++) {
    depth += (token->kind == TOKEN_STRING_OPEN) - (token->kind == TOKEN_STRING_CLOSE);
    if (depth == 0)
      return token;
  }
}

static void print_tokens(Formatter *formatter, const Token *token) {
  const char *text = token->location.source->text, *gap = text;
  VECTOR_PUSH(formatter->arena, formatter->brackets, (Margins){0});
  for (;; token++) {
    if (token->kind == TOKEN_NEWLINE)
      continue;
    bool begins_line = print_gap(formatter, gap, token);
    if (token->kind == TOKEN_END)
      return;
    if (!begins_line && wants_space(formatter, token))
      append(formatter, " ", 1);
    note_value(formatter, token, begins_line);
    const char *start = text + token->location.offset;
    formatter->after_prefix = token->kind == '-' && !ends_operand(token[-1].kind);
    formatter->previous = token = end_of_word(token);
    gap = text + token->location.offset + token->location.length;
    append(formatter, start, gap - start);
    if (is_opener(token->kind))
      open_bracket(formatter, token);
    formatter->brackets.count -= is_closer(token->kind);
  }
}

// The comments at the ends of consecutive lines share a column.
static void join_lines(GString *out, const Line *lines, int count, const char *line_end) {
  for (int i = 0, widest = 0; i < count; i++) {
    if (i == 0 || !lines[i - 1].afterword) {
      widest = 0;
      for (int run = i; run < count && lines[run].afterword; run++)
        widest = MAX(widest, lines[run].width);
    }
    g_string_append_printf(out, "%*s%s", lines[i].indent, "", lines[i].code);
    if (lines[i].afterword)
      g_string_append_printf(out, "%*s%s", widest - lines[i].width + SPACES_BEFORE_COMMENT, "",
                             lines[i].afterword);
    g_string_append(out, line_end);
  }
}

// ---- Files

// The compiler reads past such a byte in a comment, but writing the file again would lose it.
static bool check_encoding(const char *name, const GString *saved, GError **error) {
  const char *fault;
  if (g_utf8_validate_len(saved->str, saved->len, &fault))
    return true;
  int line = 1;
  for (const char *at = saved->str; at < fault; at++)
    line += *at == '\n';
  return fail_with(error, "line %d of %s is not UTF-8 text: save the file as UTF-8", line, name);
}

static const char *first_line_end(const GString *saved) {
  return g_str_has_prefix(saved->str + strcspn(saved->str, "\r\n"), "\r\n") ? "\r\n" : "\n";
}

GString *format_file(const char *name, const GString *saved, GError **error) {
  g_autoptr(Arena) arena = arena_create();
  const Source *source = source_create(arena, name, saved->str, saved->len, error);
  const Syntax *tree =
      source && check_encoding(name, saved, error) ? parse_source(arena, source, error) : NULL;
  Tokens tokens = {0};
  if (!tree || !scan_tokens(arena, source, &tokens, error))
    return NULL;
  lay_out_tokens(arena, &tokens);

  g_autoptr(GString) code = g_string_new(NULL);
  Formatter formatter = {.arena = arena, .code = code};
  print_tokens(&formatter, tokens.items);
  g_autoptr(GString) out = g_string_new(g_str_has_prefix(saved->str, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "");
  join_lines(out, formatter.lines.items, formatter.lines.count, first_line_end(saved));

  const Source *result =
      source_create(arena, arena_printf(arena, "%s, once formatted,", name), out->str, out->len, error);
  if (!result)
    return NULL;
  if (syntax_equal(tree, parse_source(arena, result, NULL)))
    return g_steal_pointer(&out);
  fail_with(error, "formatting would change the meaning of %s, which is a fault of nsmc", name);
  return NULL;
}
