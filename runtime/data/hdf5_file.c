#include "runtime/data/hdf5_file.h"

#include <hdf5_hl.h>

Hdf5Silence hdf5_silence(void) {
  Hdf5Silence silence = {0};
  H5Eget_auto2(H5E_DEFAULT, &silence.handler, &silence.context);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return silence;
}

void hdf5_silence_clear(Hdf5Silence *silence) {
  H5Eset_auto2(H5E_DEFAULT, silence->handler, silence->context);
}

static herr_t append_innermost(unsigned depth, const H5E_error2_t *entry, void *message) {
  if (depth == 0)
    g_string_append_printf(message, ": %s", entry->desc);
  return 0;
}

bool hdf5_fail(GError **error, const char *format, ...) {
  g_autoptr(GString) message = g_string_new(NULL);
  va_list arguments;
  va_start(arguments, format);
  g_string_vprintf(message, format, arguments);
  va_end(arguments);
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, append_innermost, message);
  return fail_with(error, "%s", g_strdelimit(message->str, "\n", ' '));
}

Hdf5Id hdf5_open(const char *path, GError **error) {
  Hdf5Id file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0)
    hdf5_fail(error, "the file is incomplete, damaged or being written");
  return file;
}

bool hdf5_has(Hdf5Id file, const char *name) {
  return H5LTpath_valid(file, name, true) > 0;
}
