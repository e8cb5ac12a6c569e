#include "runtime/data/file_series.h"

#include "runtime/data/containers/container.h"
#include "runtime/data/name_order.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

bool is_file_series(const char *path) {
  return g_file_test(path, G_FILE_TEST_IS_DIR) ||
         (strchr(path, '*') && !g_file_test(path, G_FILE_TEST_EXISTS));
}

static int compare_paths(const void *first, const void *second) {
  return compare_names(*(char *const *)first, *(char *const *)second);
}

// A file that is named as data counts whatever it holds, so that a broken one is refused and not passed over.
static bool is_data_file(const char *path) {
  static const char *const ENDINGS[] = {".h5", ".hdf5", ".hdf", ".nc", ".nc4", ".mat", NULL};
  const char *ending = strrchr(path, '.');
  return (ending && g_strv_contains(ENDINGS, ending)) || format_of(path);
}

// For glob and fnmatch, with no wildcard but the star.
static char *pattern_of(const char *path) {
  bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
  GString *pattern = g_string_new(NULL);
  for (const char *c = path; *c; c++)
    g_string_append_printf(pattern, "%s%c", strchr(is_folder ? "\\?[*" : "\\?[", *c) ? "\\" : "", *c);
  g_string_append(pattern, !is_folder ? "" : g_str_has_suffix(path, "/") ? "*" : "/*");
  return g_string_free(pattern, false);
}

bool would_join_series(const char *file, const char *series) {
  g_autofree char *full_file = g_canonicalize_filename(file, NULL);
  g_autofree char *full_series = g_canonicalize_filename(series, NULL), *pattern = pattern_of(full_series);
  return is_file_series(series) && is_data_file(file) &&
         fnmatch(pattern, full_file, FNM_PATHNAME | FNM_PERIOD) == 0;
}

GPtrArray *list_data_files(const char *path, GError **error) {
  g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
  if (!is_file_series(path)) {
    g_ptr_array_add(files, g_strdup(path));
    return g_steal_pointer(&files);
  }
  bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
  g_autofree char *pattern = pattern_of(path);
  glob_t found = {0};
  glob(pattern, GLOB_NOSORT, NULL, &found);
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
