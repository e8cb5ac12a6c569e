#include "tools/nsmc/terminal.h"

#include "compiler/ir/printable.h"

void print_line(FILE *stream, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *shown = printable_line(text);
  fprintf(stream, "%s\n", shown);
}
