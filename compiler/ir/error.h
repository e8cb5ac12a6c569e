// A user's mistake, or a failure of the system, comes back as a GError whose message is ready to show.
// Our own mistakes are assertions.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NSM_ERROR g_quark_from_static_string("nsm")

typedef enum {
  NSM_ERROR_GENERAL, // one sentence that names the cause
  NSM_ERROR_SOURCE,  // a diagnostic that begins with file:line:column and spans several lines
} ErrorCode;

// Sets a general error and returns false, for `return fail_with(error, ...)`.
bool fail_with(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// As g_prefix_error, at the other end. Returns false.
bool append_to_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
