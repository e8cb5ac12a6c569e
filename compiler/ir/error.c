#include "compiler/ir/error.h"

bool fail_with(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(NSM_ERROR, NSM_ERROR_GENERAL, format, arguments));
  va_end(arguments);
  return false;
}
