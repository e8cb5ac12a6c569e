// HDF5 files for the reader's tests.
#pragma once

#include "runtime/data/hdf5_file.h"
#include "runtime/data/reader.h"
#include "tests/support/test.h"

// A file with `t` of 3 frames and `x` of 4 points, to which each test adds its field. It lies in a folder of
// its own, which is the current one.
typedef struct {
  char *folder, *path, *before;
  Hdf5Id file;
  Layout layout;
} Fixture;

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

void close_file(Fixture *fixture);
// Goes on in another file, which is empty.
void begin_file(Fixture *fixture, const char *path);

// These replace a data set of the same name. `values` may be NULL.
void add_array(Hdf5Id file, const char *name, hid_t type, Shape shape, const double *values, hid_t creation);
void add_doubles(const Fixture *fixture, const char *name, Shape shape, const double *values);
// Each element holds its position on disk.
void add_counting(const Fixture *fixture, const char *name, hid_t type, Shape shape);
void add_numbered(const Fixture *fixture, const char *name, Shape shape);

void set_axes(Fixture *fixture, const char *axes);
void set_names(GStrv *names, const char *list);

Dataset *read_well(const char *path, const Layout *layout);
// The message must begin with the fixture's path.
void assert_unreadable(const Fixture *fixture, const char *cause);
void assert_path_unreadable(const char *path, const Layout *layout, const char *cause);
// That the reader has left one note, with this text; or none, for NULL.
void assert_noted(const Dataset *dataset, const char *text);
