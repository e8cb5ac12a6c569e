#include "tests/support/test.h"

#include <string.h>

void assert_no_error(const GError *error) {
  if (error)
    fail_msg("%s", error->message);
}

void assert_error_says(GError **error, const char *text) {
  if (!*error)
    fail_msg("expected an error that says \"%s\"", text);
  else if (!strstr((*error)->message, text))
    fail_msg("expected \"%s\" in:\n%s", text, (*error)->message);
  g_clear_error(error);
}

char *source_path(const char *relative) {
  const char *copy = g_getenv("NSM_TEST_SOURCE_DIR");
  return g_build_filename(copy ? copy : NSM_SOURCE_DIR, relative, NULL);
}

char *reference_path(const char *relative) {
  const char *folder = g_getenv("NSM_REFERENCE_DIR");
  if (!folder)
    skip();
  return g_build_filename(folder, relative, NULL);
}
