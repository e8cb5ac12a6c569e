// A temporary folder for each test: its path is the test's state.
#pragma once

#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>

static inline int make_scratch(void **state) {
  *state = g_dir_make_tmp("nsmc-test-XXXXXX", NULL);
  return *state ? 0 : -1;
}

static inline int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                               G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place) {
  return remove(path);
}

static inline int remove_scratch(void **state) {
  g_autofree char *folder = *state;
  return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// Makes the folders on the way too.
static inline void write_file(const char *folder, const char *relative, const char *text) {
  g_autofree char *path = g_build_filename(folder, relative, NULL);
  g_autofree char *parent = g_path_get_dirname(path);
  assert_int_equal(g_mkdir_with_parents(parent, 0700), 0);
  assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0700, NULL));
}
