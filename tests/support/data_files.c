#include "tests/support/data_files.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <string.h>

void add_array(Hdf5Id file, const char *name, hid_t type, Shape shape, const double *values, hid_t creation) {
  hsize_t sizes[MAX_RANK];
  for (int axis = 0; axis < shape.rank; axis++)
    sizes[axis] = shape.size[axis];
  if (hdf5_has(file, name))
    H5Ldelete(file, name, H5P_DEFAULT);
  g_auto(Hdf5Id) space = H5Screate_simple(shape.rank, sizes, NULL);
  g_auto(Hdf5Id) links = H5Pcreate(H5P_LINK_CREATE);
  H5Pset_create_intermediate_group(links, true);
  g_auto(Hdf5Id) array = H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT);
  assert_true(array >= 0);
  if (values)
    assert_true(H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

void add_doubles(const Fixture *fixture, const char *name, Shape shape, const double *values) {
  add_array(fixture->file, name, H5T_IEEE_F64LE, shape, values, H5P_DEFAULT);
}

void add_counting(const Fixture *fixture, const char *name, hid_t type, Shape shape) {
  g_autofree double *values = g_new(double, shape_count(shape));
  for (int i = 0; i < shape_count(shape); i++)
    values[i] = i;
  add_array(fixture->file, name, type, shape, values, H5P_DEFAULT);
}

int fixture_set_up(void **state) {
  Fixture *fixture = *state = g_new(Fixture, 1);
  fixture->folder = g_dir_make_tmp("nsm-é-XXXXXX", NULL);
  fixture->path = g_build_filename(fixture->folder, "data.h5", NULL);
  fixture->before = g_get_current_dir();
  assert_int_equal(g_chdir(fixture->folder), 0);
  fixture->file = H5Fcreate(fixture->path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  fixture->layout = (Layout){0};
  add_doubles(fixture, "t", SHAPE(3), (double[]){1e9, 1e9 + 0.5, 1e9 + 2});
  add_doubles(fixture, "x", SHAPE(4), (double[]){0, 2, 3, 4});
  return 0;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *facts, G_GNUC_UNUSED int kind,
                        G_GNUC_UNUSED struct FTW *place) {
  return g_remove(path);
}

int fixture_tear_down(void **state) {
  Fixture *fixture = *state;
  if (fixture->file >= 0)
    H5Fclose(fixture->file);
  assert_int_equal(g_chdir(fixture->before), 0);
  nftw(fixture->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  g_free(fixture->before);
  g_free(fixture->folder);
  g_free(fixture->path);
  layout_clear(&fixture->layout);
  g_free(fixture);
  return 0;
}

void close_file(Fixture *fixture) {
  H5Fclose(fixture->file);
  fixture->file = H5I_INVALID_HID;
}

void set_axes(Fixture *fixture, const char *axes) {
  g_free(fixture->layout.axes);
  fixture->layout.axes = g_strdup(axes);
}

void set_names(GStrv *names, const char *list) {
  g_strfreev(*names);
  *names = split_names(list);
}

Dataset *read_well(const char *path, const Layout *layout) {
  GError *error = NULL;
  Dataset *dataset = dataset_read(path, layout, DATA_VALUES, &error);
  assert_no_error(error);
  return dataset;
}

void assert_unreadable(const Fixture *fixture, const char *cause) {
  GError *error = NULL;
  assert_null(dataset_read(fixture->path, &fixture->layout, DATA_VALUES, &error));
  assert_true(g_str_has_prefix(error->message, fixture->path));
  assert_error_says(&error, cause);
}

void add_numbered(const Fixture *fixture, const char *name, Shape shape) {
  add_counting(fixture, name, H5T_IEEE_F32LE, shape);
}

void begin_file(Fixture *fixture, const char *path) {
  if (fixture->file >= 0)
    close_file(fixture);
  fixture->file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  assert_true(fixture->file >= 0);
}

void assert_path_unreadable(const char *path, const Layout *layout, const char *cause) {
  GError *error = NULL;
  assert_null(dataset_read(path, layout, DATA_VALUES, &error));
  assert_error_says(&error, cause);
}

void assert_noted(const Dataset *dataset, const char *text) {
  const GPtrArray *notes = dataset->provenance->notes;
  assert_int_equal(notes->len, text != NULL);
  if (text && !strstr(notes->pdata[0], text))
    fail_msg("the note is: %s", (char *)notes->pdata[0]);
}
