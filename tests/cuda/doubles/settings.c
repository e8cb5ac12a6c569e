#include "tests/cuda/doubles/settings.h"

#include <glib.h>
#include <string.h>

const char *setting_text(const char *name) {
  char variable[64];
  g_snprintf(variable, sizeof variable, "NSM_DOUBLE_%s", name);
  const char *text = g_getenv(variable);
  return text ? text : "";
}

bool setting_is(const char *name, const char *word) {
  return strcmp(setting_text(name), word) == 0;
}

int64_t setting_number(const char *name, int64_t usual) {
  const char *text = setting_text(name);
  gint64 number = usual;
  if (*text && !g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &number, NULL))
    g_error("NSM_DOUBLE_%s cannot be \"%s\"", name, text);
  return number;
}

int pretended_architecture(void) {
  return (int)setting_number("ARCHITECTURE", 90);
}

int pretended_shared_bytes(void) {
  int architecture = pretended_architecture();
  int kibibytes = architecture == 80 ? 163 : architecture == 90 || architecture == 100 ? 227 : 99;
  return (int)setting_number("SHARED_BYTES", kibibytes << 10);
}
