#include "compiler/ir/diagnostic.h"

#include <string.h>

enum { LONGEST_SUGGESTION = 48 };

void diagnostic_print(GString *out, Location location, const char *label, const char *message) {
  const char *line = location_line_start(location);
  g_string_append_printf(out, "%s:%d:%d: %s: %s\n", location.source->name, location.line,
                         location_column(location), label, message);
  g_string_append_printf(out, "    %.*s\n    ", (int)strcspn(line, "\n"), line);
  // Tabs are kept, so that the caret lines up whatever their width.
  for (const char *at = line; at < location.source->text + location.offset; at = g_utf8_next_char(at))
    g_string_append_c(out, *at == '\t' ? '\t' : ' ');
  g_string_append_c(out, '^');
}

bool diagnose(GError **error, Location location, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autoptr(GString) text = g_string_new(NULL);
  diagnostic_print(text, location, "error", message);
  g_set_error_literal(error, NSM_ERROR, NSM_ERROR_SOURCE, text->str);
  return false;
}

// The fewest insertions, deletions, changes and swaps of neighbours that turn a into b. Case is ignored.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int distance[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        distance[i][j] = i + j;
        continue;
      }
      int changed = distance[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
      int best = MIN(changed, 1 + MIN(distance[i - 1][j], distance[i][j - 1]));
      bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      distance[i][j] = swapped ? MIN(best, distance[i - 2][j - 2] + 1) : best;
    }
  return distance[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
  int wanted_length = (int)strlen(suggestion->wanted), length = (int)strlen(candidate);
  if (MAX(wanted_length, length) > LONGEST_SUGGESTION)
    return;
  int distance = edit_distance(suggestion->wanted, wanted_length, candidate, length);
  int tolerance = (MAX(wanted_length, length) + 1) / 3;
  if (distance <= tolerance && (!suggestion->best || distance < suggestion->distance)) {
    suggestion->best = candidate;
    suggestion->distance = distance;
  }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion) {
  return suggestion->best ? arena_printf(arena, "; did you mean '%s'?", suggestion->best) : "";
}
