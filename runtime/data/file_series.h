// The files that a path stands for.
#pragma once

#include "compiler/ir/error.h"

// Whether it is a folder, or names no file and has a `*`.
bool is_file_series(const char *path);

// The path itself; or the data files of a folder, or whatever fits a `*`, with their numbers in order:
// run_9 comes before run_10. NULL if there is none.
GPtrArray *list_data_files(const char *path, GError **error);

// Whether a file of this name would be one of those that `series` stands for.
bool would_join_series(const char *file, const char *series);
