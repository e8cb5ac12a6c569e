#include "runtime/data/file_series.h"

#include "runtime/data/containers/container.h"

#include <glob.h>
#include <string.h>

bool is_file_series(const char *path) {
  return g_file_test(path, G_FILE_TEST_IS_DIR) ||
         (strchr(path, '*') && !g_file_test(path, G_FILE_TEST_EXISTS));
}

static const char *skip_zeros(const char *digits) {
  return digits + strspn(digits, "0");
}

static const char DIGITS[] = "0123456789";

// Passes over the decimals that may follow a whole number, and gives their value.
static double take_fraction(const char **text) {
  size_t count = **text == '.' ? strspn(*text + 1, DIGITS) : 0;
  if (!count)
    return 0;
  g_autofree char *fraction = g_strndup(*text, count + 1);
  *text += count + 1;
  return g_ascii_strtod(fraction, NULL);
}

// A run of digits counts as its number, however many zeros lead it. It may have decimals, as in "t0.25.h5",
// unless it follows a point itself, as in "air.2013.10.nc".
static int compare_paths(const void *first, const void *second) {
  const char *path = *(char *const *)first, *a = path, *b = *(char *const *)second;
  while (*a || *b) {
    bool numbers = g_ascii_isdigit(*a) && g_ascii_isdigit(*b);
    bool decimals = numbers && (a == path || a[-1] != '.');
    a = numbers ? skip_zeros(a) : a;
    b = numbers ? skip_zeros(b) : b;
    size_t length = numbers ? strspn(a, DIGITS) : 1, other = numbers ? strspn(b, DIGITS) : 1;
    int order = length == other ? strncmp(a, b, length) : length < other ? -1 : 1;
    if (order)
      return order;
    a += length;
    b += length;
    double difference = decimals ? take_fraction(&a) - take_fraction(&b) : 0;
    if (difference != 0)
      return difference < 0 ? -1 : 1;
  }
  return strcmp(path, *(char *const *)second);
}

// A file that is named as data counts whatever it holds, so that a broken one is refused and not passed over.
static bool is_data_file(const char *path) {
  static const char *const ENDINGS[] = {".h5", ".hdf5", ".hdf", ".nc", ".nc4", ".mat", NULL};
  const char *ending = strrchr(path, '.');
  return (ending && g_strv_contains(ENDINGS, ending)) || format_of(path);
}

GPtrArray *list_data_files(const char *path, GError **error) {
  g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
  if (!is_file_series(path)) {
    g_ptr_array_add(files, g_strdup(path));
    return g_steal_pointer(&files);
  }
  bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
  g_autoptr(GString) pattern = g_string_new(NULL);
  for (const char *c = path; *c; c++)
    g_string_append_printf(pattern, "%s%c", strchr(is_folder ? "\\?[*" : "\\?[", *c) ? "\\" : "", *c);
  g_string_append(pattern, !is_folder ? "" : g_str_has_suffix(path, "/") ? "*" : "/*");
  glob_t found = {0};
  glob(pattern->str, GLOB_NOSORT, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; i++)
    if (is_data_file(found.gl_pathv[i]))
      g_ptr_array_add(files, g_strdup(found.gl_pathv[i]));
  globfree(&found);
  g_ptr_array_sort(files, compare_paths);
  if (files->len)
    return g_steal_pointer(&files);
  fail_with(error, "%s: %s", path,
            is_folder ? "the folder holds no HDF5, NetCDF or MATLAB file" : "no data file fits");
  return NULL;
}
