#include "compiler/ir/printable.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_obeyed(gunichar character) {
  // The separators of lines and paragraphs, and then the embeddings, overrides and isolates of direction.
  return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

static char *printable(const char *text, const char *kept) {
  enum { REPLACEMENT = 0xFFFD };
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *out = g_string_sized_new(strlen(valid));
  for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    g_string_append_unichar(out, is_obeyed(character) && !strchr(kept, *at) ? REPLACEMENT : character);
  }
  return g_string_free(out, FALSE);
}

char *printable_line(const char *text) {
  return printable(text, "");
}

char *printable_lines(const char *text) {
  return printable(text, "\n\t");
}

char *printable_json(const char *json) {
  GString *out = g_string_sized_new(strlen(json));
  for (const char *at = json; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    // Those below a space are escaped already, except between values, where they must not be.
    if (character > ' ' && is_obeyed(character))
      g_string_append_printf(out, "\\u%04X", character);
    else
      g_string_append_unichar(out, character);
  }
  return g_string_free(out, FALSE);
}
