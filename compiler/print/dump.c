#include "compiler/print/dump.h"

static int append_text(const char *text, size_t length, void *out) {
  g_string_append_len(out, text, (gssize)length);
  return 0;
}

void dump_json(GString *out, json_t *document) {
  json_dump_callback(document, append_text, out, JSON_INDENT(1));
  g_string_append_c(out, '\n');
  json_decref(document);
}

void dump_dot_label(GString *out, const char *text) {
  g_string_append_c(out, '"');
  for (; *text; text++) {
    if (*text == '\n' || *text == '"' || *text == '\\')
      g_string_append_c(out, '\\');
    g_string_append_c(out, *text == '\n' ? 'l' : *text);
  }
  g_string_append_c(out, '"');
}
