#include "compiler/print/page.h"
#include "compiler/ir/printable.h"

#include <string.h>

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'\">\n";

static void append_files(GString *page, const EmbeddedFile *files, const char *suffix, const char *open,
                         const char *close) {
  for (; files->name; files++)
    if (g_str_has_suffix(files->name, suffix)) {
      g_assert(!*close || !strstr(files->text, close));
      g_string_append_printf(page, "%s\n%s%s\n", open, files->text, close);
    }
}

// Only a `<` can end a script or change how it is read, and JSON has none outside its strings.
static int append_json(const char *text, size_t length, void *page) {
  for (const char *end = text + length; text < end; text++)
    if (*text == '<')
      g_string_append(page, "\\u003c");
    else
      g_string_append_c(page, *text);
  return 0;
}

// A page may be printed to a terminal too.
static void append_data(GString *page, const json_t *data) {
  g_autoptr(GString) text = g_string_new(NULL);
  json_dump_callback(data, append_json, text, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
  g_autofree char *shown = printable_json(text->str);
  g_string_append(page, shown);
}

GString *page_assemble(const char *title, const EmbeddedFile *files, const json_t *data) {
  GString *page = g_string_new(HEAD);
  g_autofree char *shown = printable_line(title), *escaped = g_markup_escape_text(shown, -1);
  g_string_append_printf(page, "<title>%s</title>\n", escaped);
  append_files(page, files, ".css", "<style>", "</style>");
  g_string_append(page, "</head>\n<body>\n");
  append_files(page, files, ".html", "", "");
  g_string_append(page, "<script type=\"application/json\" id=\"page-data\">");
  append_data(page, data);
  g_string_append(page, "</script>\n<script>\n"
                        "const PAGE_DATA = JSON.parse(document.getElementById(\"page-data\").textContent);\n"
                        "</script>\n");
  append_files(page, files, ".js", "<script>", "</script>");
  return g_string_append(page, "</body>\n</html>\n");
}

json_t *json_of_bytes(const char *bytes) {
  g_autofree char *valid = g_utf8_make_valid(bytes, -1);
  return json_string(valid);
}
