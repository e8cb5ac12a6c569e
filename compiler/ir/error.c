#include "compiler/ir/error.h"

bool fail_with(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(NSM_ERROR, NSM_ERROR_GENERAL, format, arguments));
  va_end(arguments);
  return false;
}

bool append_to_error(GError **error, const char *format, ...) {
  if (!error || !*error)
    return false;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *addition = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autoptr(GError) plain = g_steal_pointer(error);
  g_set_error(error, plain->domain, plain->code, "%s%s", plain->message, addition);
  return false;
}
