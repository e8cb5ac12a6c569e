#include "runtime/data/reader.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/data/writer.h"
#include "tests/support/test.h"

#include <glib/gstdio.h>
#include <hdf5_hl.h>
#include <math.h>
#include <unistd.h>

// A file with `t` of 3 frames and `x` of 4 points, to which each test adds its field.
typedef struct {
  char *path;
  Hdf5Id file;
  Layout layout;
} Fixture;

static void add_array(Hdf5Id file, const char *name, hid_t type, Shape shape, const double *values,
                      hid_t creation) {
  hsize_t sizes[MAX_RANK];
  for (int axis = 0; axis < shape.rank; axis++)
    sizes[axis] = shape.size[axis];
  if (H5Lexists(file, name, H5P_DEFAULT) > 0)
    H5Ldelete(file, name, H5P_DEFAULT);
  g_auto(Hdf5Id) space = H5Screate_simple(shape.rank, sizes, NULL);
  g_auto(Hdf5Id) array = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  assert_true(array >= 0);
  if (values)
    assert_true(H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

static void add_doubles(const Fixture *fixture, const char *name, Shape shape, const double *values) {
  add_array(fixture->file, name, H5T_IEEE_F64LE, shape, values, H5P_DEFAULT);
}

// Each element holds its position on disk.
static void add_counting(const Fixture *fixture, const char *name, hid_t type, Shape shape) {
  g_autofree double *values = g_new(double, shape_count(shape));
  for (int i = 0; i < shape_count(shape); i++)
    values[i] = i;
  add_array(fixture->file, name, type, shape, values, H5P_DEFAULT);
}

static int set_up(void **state) {
  Fixture *fixture = *state = g_new(Fixture, 1);
  close(g_file_open_tmp("nsm-é-XXXXXX.h5", &fixture->path, NULL));
  fixture->file = H5Fcreate(fixture->path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  fixture->layout = layout_plain();
  add_doubles(fixture, "t", SHAPE(3), (double[]){1e9, 1e9 + 0.5, 1e9 + 2});
  add_doubles(fixture, "x", SHAPE(4), (double[]){3, 2, 1, 0});
  return 0;
}

static int tear_down(void **state) {
  Fixture *fixture = *state;
  if (fixture->file >= 0)
    H5Fclose(fixture->file);
  g_unlink(fixture->path);
  g_free(fixture->path);
  layout_clear(&fixture->layout);
  g_free(fixture);
  return 0;
}

static void close_file(Fixture *fixture) {
  H5Fclose(fixture->file);
  fixture->file = H5I_INVALID_HID;
}

static void set_axes(Fixture *fixture, const char *axes) {
  g_free(fixture->layout.axes);
  fixture->layout.axes = g_strdup(axes);
}

static Dataset *read_well(const char *path, const Layout *layout) {
  GError *error = NULL;
  Dataset *dataset = dataset_read(path, layout, DATA_VALUES, &error);
  assert_no_error(error);
  return dataset;
}

static void assert_refused(const Fixture *fixture, const char *cause) {
  GError *error = NULL;
  assert_null(dataset_read(fixture->path, &fixture->layout, DATA_VALUES, &error));
  assert_true(g_str_has_prefix(error->message, fixture->path));
  assert_error_says(&error, cause);
}

static void reads_any_order_of_axes_and_stacks_fields(void **state) {
  Fixture *fixture = *state;
  Shape disk = SHAPE(2, 5, 3, 6, 4);
  add_counting(fixture, "a", H5T_STD_I16BE, disk);
  add_counting(fixture, "b", H5T_IEEE_F32LE, disk);
  H5LTset_attribute_double(fixture->file, "b", "scale_factor", (double[]){-0.5}, 1);
  H5LTset_attribute_double(fixture->file, "b", "add_offset", (double[]){7}, 1);
  add_counting(fixture, "y", H5T_STD_U8LE, SHAPE(5, 1));
  set_axes(fixture, "c, y,t,n,x");
  g_strfreev(fixture->layout.fields);
  fixture->layout.fields = g_strsplit("a,b", ",", -1);

  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_true(shape_equal(batch_shape(dataset->facts, dataset->trajectories), SHAPE(6, 4, 5, 4)));
  assert_true(dataset->times[1] == 1e9 + 0.5 && dataset->coordinates[0][0] == 3);
  for (int i = 0; i < shape_count(disk); i++) {
    int64_t at[MAX_RANK];
    shape_unravel(disk, i, at);
    const float *point = dataset_frame(dataset, at[3], at[2]) + (at[4] * 5 + at[1]) * 4;
    assert_true(point[at[0]] == i && point[2 + at[0]] == 7 - 0.5 * i);
  }
}

static void takes_default_axes_only_if_lengths_agree(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(3, 4));
  dataset_destroy(read_well(fixture->path, &fixture->layout));
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(4, 3));
  assert_refused(fixture,
                 "`t` [3] has 3 entries, but `u` [4, 3] read as \"t,x\" has 4 frames. Give the order");
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 4));
  assert_refused(fixture, "has 2 frames. Give another data set");
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4, 2));
  assert_refused(fixture, "`axes`");
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(3, 4));
  g_clear_pointer(&fixture->layout.time, g_free);
  assert_refused(fixture, "nothing tells the axes");
}

static void refuses_wrong_axes(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4));
  const char *cases[][2] = {{"t,x", "cannot have the axes"}, {"n,t,t", "comes twice"},
                            {"n,t,q", "`q` is none of"},     {"n,x,y", "`t` is missing"},
                            {"t,x,z", "`y` is missing"},     {"", "`t` is missing"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    set_axes(fixture, cases[i][0]);
    assert_refused(fixture, cases[i][1]);
  }
}

static void lists_the_contents_when_a_data_set_is_missing(void **state) {
  assert_refused(*state, "no data set `u`; the file holds t [3], x [4]");
}

static void refuses_bad_values_by_index(void **state) {
  Fixture *fixture = *state;
  const struct {
    double value;
    const char *cause;
  } cases[] = {{NAN, "`u` is NaN at trajectory 1, frame 2, x 1"},
               {-INFINITY, "is infinite at trajectory 1"},
               {1e60, "too large for float32"},
               {-9.96921e36F, "marker of a missing value at trajectory 1, frame 2, x 1"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    add_doubles(fixture, "u", SHAPE(2, 3, 4), (double[24]){[21] = cases[i].value});
    H5LTset_attribute_double(fixture->file, "u", "missing_value", (double[]){-1, -9.96921e36}, 2);
    assert_refused(fixture, cases[i].cause);
    g_autoptr(Dataset) header = dataset_read(fixture->path, &fixture->layout, DATA_HEADER, NULL);
    assert_non_null(header);
  }
}

static void refuses_bad_times_and_coordinates(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4));
  add_doubles(fixture, "x", SHAPE(4), (double[]){0, 2, 1, 3});
  assert_refused(fixture, "x[2] = 1 follows x[1] = 2");
  add_doubles(fixture, "t", SHAPE(3), (double[]){2, 1, 0});
  assert_refused(fixture, "`t` must increase");
  add_doubles(fixture, "t", SHAPE(2, 3), (double[]){0, 1, 2, 0, 1, 3});
  assert_refused(fixture, "differs between trajectories 0 and 1, at index 2");
}

static void refuses_what_was_never_written(void **state) {
  Fixture *fixture = *state;
  add_doubles(fixture, "u", SHAPE(2, 3, 4), NULL);
  assert_refused(fixture, "`u` was never written");

  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 3, (hsize_t[]){1, 3, 4});
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(2, 3, 4), NULL, creation);
  g_auto(Hdf5Id) field = H5Dopen2(fixture->file, "u", H5P_DEFAULT);
  H5Dwrite_chunk(field, H5P_DEFAULT, 0, (hsize_t[]){0, 0, 0}, sizeof(float[12]), (float[12]){1});
  assert_refused(fixture, "never written at trajectory 1");
}

static void refuses_unknown_filters(void **state) {
  Fixture *fixture = *state;
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 2, (hsize_t[]){3, 4});
  H5Pset_filter(creation, 400, H5Z_FLAG_OPTIONAL, 0, NULL);
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(3, 4), NULL, creation);
  assert_refused(fixture, "needs HDF5 filter 400");
}

static void refuses_broken_files(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F64LE, SHAPE(100, 3, 4));
  close_file(fixture);
  assert_int_equal(truncate(fixture->path, 5000), 0);
  assert_refused(fixture, "truncated file");
  g_file_set_contents(fixture->path, "<html>", -1, NULL);
  assert_refused(fixture, "not an HDF5 file");
  g_unlink(fixture->path);
  assert_refused(fixture, "No such file");
}

static void reads_back_what_was_written(void **state) {
  Fixture *fixture = *state;
  close_file(fixture);
  DataFacts facts = {.grid = SHAPE(3), .channels = 3};
  g_autoptr(Dataset) written = dataset_create("test", 3, 3, facts, DATA_VALUES, NULL);
  for (int i = 0; i < 81; i++)
    written->values[i] = (float)i / 7;
  written->times[2] = 2.1;
  written->coordinates[0][0] = -0.1;
  assert_true(dataset_write(written, NULL, fixture->path, NULL));

  g_autoptr(Dataset) read = read_well(fixture->path, &fixture->layout);
  assert_int_equal(read->facts.channels, 3);
  assert_memory_equal(read->values, written->values, sizeof(float[81]));
  assert_true(read->times[2] == 2.1 && read->coordinates[0][0] == -0.1);
  set_axes(fixture, "n,t,x,c");
  assert_true(file_has_layout(fixture->path, &fixture->layout));
  set_axes(fixture, "t,n,x,c");
  assert_false(file_has_layout(fixture->path, &fixture->layout));
}

static void add_ramp(const Fixture *fixture, double first, double step) {
  double values[12];
  for (int i = 0; i < 12; i++)
    values[i] = first + i * step;
  add_doubles(fixture, "u", SHAPE(3, 4), values);
}

static void refuses_a_field_that_float32_would_flatten(void **state) {
  Fixture *fixture = *state;
  add_ramp(fixture, 1e9, 0.1);
  assert_refused(fixture, "between 1000000000 and 1000000001.1, and float32 would lose");
  add_ramp(fixture, 0, 1e-42);
  assert_refused(fixture, "a smaller unit");
  const double kept[][2] = {{1e5, 0.1}, {0, 1e-30}, {1.1, 1e-15}, {0, 0}};
  for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
    add_ramp(fixture, kept[i][0], kept[i][1]);
    dataset_destroy(read_well(fixture->path, &fixture->layout));
  }
}

static void a_file_lacks_a_layout_that_its_lengths_contradict(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(5, 3, 4));
  assert_true(file_has_layout(fixture->path, &fixture->layout));
  set_axes(fixture, "x,t,n");
  assert_false(file_has_layout(fixture->path, &fixture->layout));
}

static void reads_the_sample_layouts_exactly(void **state) {
  Fixture *fixture = *state;
  g_autofree char *folder = reference_path("data/layouts");
  g_autofree char *clean_path = g_build_filename(folder, "clean_1d.h5", NULL);
  g_autoptr(Dataset) clean = read_well(clean_path, &fixture->layout);
  const char *names[] = {"f64_bigendian", "f16", "i16_scaled", "gzip_shuffle", "latest_resizable"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *path = g_strdup_printf("%s/h5_%s_1d.h5", folder, names[i]);
    g_autoptr(Dataset) other = read_well(path, &fixture->layout);
    assert_memory_equal(other->values, clean->values, sizeof(float[11][8][20]));
  }
  g_autofree char *damaged = g_build_filename(folder, "bad/damaged_chunk.h5", NULL);
  GError *error = NULL;
  assert_null(dataset_read(damaged, &fixture->layout, DATA_VALUES, &error));
  assert_error_says(&error, "cannot read `u` at trajectory 6");
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FILE(reads_any_order_of_axes_and_stacks_fields),
      WITH_FILE(takes_default_axes_only_if_lengths_agree),
      WITH_FILE(refuses_wrong_axes),
      WITH_FILE(lists_the_contents_when_a_data_set_is_missing),
      WITH_FILE(refuses_bad_values_by_index),
      WITH_FILE(refuses_bad_times_and_coordinates),
      WITH_FILE(refuses_what_was_never_written),
      WITH_FILE(refuses_unknown_filters),
      WITH_FILE(refuses_broken_files),
      WITH_FILE(reads_back_what_was_written),
      WITH_FILE(refuses_a_field_that_float32_would_flatten),
      WITH_FILE(a_file_lacks_a_layout_that_its_lengths_contradict),
      WITH_FILE(reads_the_sample_layouts_exactly),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
