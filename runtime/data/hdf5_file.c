#include "runtime/data/hdf5_file.h"

#include <errno.h>
#include <hdf5_hl.h>
#include <string.h>
#include <unistd.h>

enum { LISTING_CHARACTERS = 400 };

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

static bool check_signature(const char *path, GError **error) {
  if (access(path, R_OK) != 0)
    return fail_with(error, "cannot open the data file: %s", g_strerror(errno));
  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    return fail_with(error, "this is a folder; name the one HDF5 file that holds the trajectories");
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || H5Fis_hdf5(path) <= 0)
    return fail_with(error, "not an HDF5 file");
  return true;
}

Hdf5Id hdf5_open(const char *path, GError **error) {
  if (!check_signature(path, error))
    return H5I_INVALID_HID;
  Hdf5Id file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0)
    hdf5_fail(error, "the file is incomplete, damaged or being written");
  return file;
}

bool hdf5_has(Hdf5Id file, const char *name) {
  return H5LTpath_valid(file, name, true) > 0;
}

static herr_t list_link(hid_t file, const char *name, const H5L_info_t *link, void *context) {
  GString *list = context;
  if (link->type != H5L_TYPE_HARD)
    return 0;
  g_auto(Hdf5Id) array = H5Dopen2(file, name, H5P_DEFAULT);
  if (array < 0)
    return 0;
  if (list->len > LISTING_CHARACTERS) {
    g_string_append(list, " and more");
    return 1;
  }
  g_auto(Hdf5Id) space = H5Dget_space(array);
  hsize_t sizes[H5S_MAX_RANK];
  int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
  g_string_append_printf(list, "%s%s [", list->len ? ", " : "", name);
  for (int axis = 0; axis < rank; axis++)
    g_string_append_printf(list, "%s%llu", axis ? ", " : "", (unsigned long long)sizes[axis]);
  g_string_append_c(list, ']');
  return 0;
}

char *hdf5_list_contents(Hdf5Id file) {
  GString *list = g_string_new(NULL);
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_link, list);
  if (!list->len)
    g_string_append(list, "no data sets");
  return g_string_free(list, false);
}
