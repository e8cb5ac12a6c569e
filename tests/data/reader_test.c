#include "runtime/data/reader.h"

#include "runtime/data/stored_array.h"
#include "runtime/data/writer.h"
#include "runtime/files/json.h"
#include "tests/support/data_files.h"

#include <glib/gstdio.h>
#include <hdf5_hl.h>
#include <math.h>
#include <unistd.h>

static void reads_any_order_of_axes_and_stacks_fields(void **state) {
  Fixture *fixture = *state;
  Shape disk = SHAPE(2, 5, 3, 6, 4);
  add_counting(fixture, "a", H5T_STD_I16BE, disk);
  add_counting(fixture, "b", H5T_IEEE_F32LE, disk);
  H5LTset_attribute_double(fixture->file, "b", "scale_factor", (double[]){-0.5}, 1);
  H5LTset_attribute_double(fixture->file, "b", "add_offset", (double[]){7}, 1);
  add_counting(fixture, "y", H5T_STD_U8LE, SHAPE(5, 1));
  set_axes(fixture, "c, y,t,n,x");
  set_names(&fixture->layout.fields, "a,b");

  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_true(shape_equal(batch_shape(dataset->facts, dataset->trajectories), SHAPE(6, 4, 5, 4)));
  assert_true(dataset->times[1] == 1e9 + 0.5 && dataset->coordinates[0][1] == 2);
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
  set_axes(fixture, "t,x");
  assert_unreadable(fixture,
                    "`t` [3] has 3 entries, but `u` [4, 3] read as \"t,x\" has 4 frames. Give the order");
  set_axes(fixture, NULL);
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 4));
  assert_unreadable(fixture, "has 2 frames. Give another data set");
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4, 2));
  assert_unreadable(fixture, "`axes`");
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(3, 4));
  fixture->layout.time = g_strdup("");
  assert_unreadable(fixture, "nothing tells the axes");
}

static void refuses_wrong_axes(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4));
  const char *cases[][2] = {{"t,x", "cannot have the axes"}, {"n,t,t", "comes twice"},
                            {"n,t,q", "`q` is none of"},     {"n,t,_", "`x` is missing"},
                            {"t,x,z", "`y` is missing"},     {"_,t,x", "cannot have the axes"},
                            {"t,x,p", "give only one"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    set_axes(fixture, cases[i][0]);
    assert_unreadable(fixture, cases[i][1]);
  }
}

static void lists_the_contents_when_a_data_set_is_missing(void **state) {
  assert_unreadable(*state, "no data set `u`; the file holds t [3], x [4]");
}

static void refuses_bad_values_by_index(void **state) {
  Fixture *fixture = *state;
  const struct {
    double value;
    const char *cause;
  } cases[] = {{NAN, "`u` is NaN at trajectory 1, frame 2, x 1"},
               {-INFINITY, "is infinite at trajectory 1"},
               {1e60, "too large for float32"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    add_doubles(fixture, "u", SHAPE(2, 3, 4), (double[24]){[21] = cases[i].value});
    assert_unreadable(fixture, cases[i].cause);
    g_autoptr(Dataset) header = dataset_read(fixture->path, &fixture->layout, DATA_HEADER, NULL);
    assert_non_null(header);
  }
}

static void refuses_bad_times_and_coordinates(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F32LE, SHAPE(2, 3, 4));
  add_doubles(fixture, "x", SHAPE(4), (double[]){0, 2, 1, 3});
  assert_unreadable(fixture, "x[2] = 1 follows x[1] = 2");
  add_doubles(fixture, "t", SHAPE(3), (double[]){2, 1, 0});
  assert_unreadable(fixture, "`t` must increase");
  H5LTset_attribute_double(fixture->file, "t", "missing_value", (double[]){1}, 1);
  assert_unreadable(fixture, "`t` holds the marker of a missing value at index 1");
  add_doubles(fixture, "t", SHAPE(2, 3), (double[]){0, 1, 2, 0, 1, 3});
  assert_unreadable(fixture, "differs between trajectories 0 and 1, at index 2");
}

static void refuses_what_was_never_written(void **state) {
  Fixture *fixture = *state;
  add_doubles(fixture, "u", SHAPE(2, 3, 4), NULL);
  assert_unreadable(fixture, "`u` was never written");

  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 3, (hsize_t[]){1, 3, 4});
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(2, 3, 4), NULL, creation);
  g_auto(Hdf5Id) field = H5Dopen2(fixture->file, "u", H5P_DEFAULT);
  H5Dwrite_chunk(field, H5P_DEFAULT, 0, (hsize_t[]){0, 0, 0}, sizeof(float[12]), (float[12]){1});
  assert_unreadable(fixture, "never written at trajectory 1");
}

static void refuses_unknown_filters(void **state) {
  Fixture *fixture = *state;
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 2, (hsize_t[]){3, 4});
  H5Pset_filter(creation, 400, H5Z_FLAG_OPTIONAL, 0, NULL);
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(3, 4), NULL, creation);
  assert_unreadable(fixture, "needs HDF5 filter 400");
}

static void refuses_broken_files(void **state) {
  Fixture *fixture = *state;
  add_counting(fixture, "u", H5T_IEEE_F64LE, SHAPE(100, 3, 4));
  close_file(fixture);
  assert_int_equal(truncate(fixture->path, 5000), 0);
  assert_unreadable(fixture, "truncated file");
  g_file_set_contents(fixture->path, "<html>", -1, NULL);
  assert_unreadable(fixture, "not an HDF5 file");
  g_unlink(fixture->path);
  assert_unreadable(fixture, "No such file");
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
  assert_unreadable(fixture, "between 1000000000 and 1000000001.1, and float32 would lose");
  add_ramp(fixture, 0, 1e-42);
  assert_unreadable(fixture, "a smaller unit");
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
  const char *names[] = {"f64_bigendian", "f16",       "i16_scaled",      "gzip_shuffle",
                         "lzf",           "dimscales", "latest_resizable"};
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

// ---- Components, series and parameters

static void fields_may_differ_in_their_components(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "a", SHAPE(3, 4));
  add_numbered(fixture, "b", SHAPE(3, 2, 4));
  add_numbered(fixture, "c", SHAPE(3, 1, 4));
  set_names(&fixture->layout.fields, "a,b,c");
  set_axes(fixture, "t,c,x");
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_int_equal(dataset->facts.channels, 4);
  assert_memory_equal(dataset_frame(dataset, 0, 2) + 4, ((float[]){9, 17, 21, 9}), sizeof(float[4]));
  add_numbered(fixture, "c", SHAPE(3, 1, 5));
  assert_unreadable(fixture, "the fields `b` [3, 2, 4] and `c` [3, 1, 5] differ in shape");
}

static void numbers_in_names_may_have_decimals(void **state) {
  Fixture *fixture = *state;
  const char *times[] = {"0", "0.25", "0.5"};
  for (int i = 0; i < 3; i++) {
    g_autofree char *name = g_strdup_printf("at_%s/v", times[i]);
    add_doubles(fixture, name, SHAPE(4), (double[]){i, 0, 0, 0});
  }
  close_file(fixture);
  g_autoptr(Dataset) groups = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(groups->values, ((float[12]){[4] = 1, [8] = 2}), sizeof(float[12]));

  const char *months[] = {"air.2013.9.h5", "air.2013.10.h5", "air.2014.1.h5"};
  for (int i = 0; i < 6; i++) {
    g_autofree char *name = i < 3 ? g_strdup_printf("at_%s.h5", times[i]) : g_strdup(months[i - 3]);
    begin_file(fixture, name);
    add_doubles(fixture, "u", SHAPE(4), (double[]){i % 3, 0, 0, 0});
    close_file(fixture);
  }
  set_axes(fixture, "t,x");
  for (int i = 0; i < 2; i++) {
    g_autoptr(Dataset) files = read_well(i ? "air.*.h5" : "at_*.h5", &fixture->layout);
    assert_memory_equal(files->values, groups->values, sizeof(float[12]));
  }
}

static void integers_are_missing_only_if_they_are_the_marker(void **state) {
  Fixture *fixture = *state;
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &(double){-127});
  add_array(fixture->file, "u", H5T_STD_I8LE, SHAPE(3, 4), (double[12]){-127, 5}, creation);
  g_autoptr(Dataset) bytes = read_well(fixture->path, &fixture->layout);
  assert_true(!bytes->facts.has_gaps && bytes->values[0] == -127);

  H5LTset_attribute_string(fixture->file, "u", "_Unsigned", "true");
  H5LTset_attribute_string(fixture->file, "u", "scale_factor", "0.5");
  g_autoptr(Dataset) positive = read_well(fixture->path, &fixture->layout);
  assert_true(positive->values[0] == 64.5 && positive->values[1] == 2.5);

  add_array(fixture->file, "u", H5T_STD_I32LE, SHAPE(3, 4), (double[12]){-INT32_MAX, 1 - INT32_MAX},
            H5P_DEFAULT);
  H5LTset_attribute_int(fixture->file, "u", "_FillValue", (int[]){-INT32_MAX}, 1);
  g_autoptr(Dataset) wide = read_well(fixture->path, &fixture->layout);
  assert_true(wide->values[0] == MISSING && wide->values[1] == -0x1p31F);
}

static void recognises_the_other_layouts_of_pdebench(void **state) {
  Fixture *fixture = *state;
  begin_file(fixture, "devices.h5");
  add_counting(fixture, "tensor", H5T_IEEE_F32LE, SHAPE(2, 5, 3, 6));
  add_numbered(fixture, "t-coordinate", SHAPE(4));
  add_numbered(fixture, "x-coordinate", SHAPE(6));
  g_autoptr(Dataset) devices = read_well("devices.h5", &fixture->layout);
  assert_true(devices->trajectories == 10 && devices->frames == 3);
  for (int i = 0; i < 180; i++)
    assert_true(devices->values[i] == (float)i);

  add_counting(fixture, "tensor", H5T_IEEE_F32LE, SHAPE(2, 1, 6, 6));
  add_doubles(fixture, "nu", SHAPE(2, 6, 6), (double[72]){[37] = 0.5});
  add_numbered(fixture, "y-coordinate", SHAPE(6));
  g_autoptr(Dataset) darcy = read_well("devices.h5", &fixture->layout);
  assert_true(darcy->frames == 2 && dataset_frame(darcy, 1, 0)[1] == 0.5 &&
              dataset_frame(darcy, 1, 1)[1] == 37);

  begin_file(fixture, "flow.h5");
  add_counting(fixture, "velocity", H5T_IEEE_F32LE, SHAPE(2, 3, 4, 4, 2));
  add_counting(fixture, "particles", H5T_IEEE_F32LE, SHAPE(2, 3, 4, 4, 1));
  add_counting(fixture, "force", H5T_IEEE_F32LE, SHAPE(2, 4, 4, 2));
  add_doubles(fixture, "t", SHAPE(2, 3), (double[]){0, 0.5, 1, 0, 0.5, 1});
  g_autoptr(Dataset) flow = read_well("flow.h5", &fixture->layout);
  assert_true(flow->times[1] == 0.5 && flow->facts.statics == 2 && flow->statics[63] == 63);
  assert_memory_equal(dataset_frame(flow, 1, 0), ((float[]){96, 97, 48}), sizeof(float[3]));
}

static void a_star_runs_over_the_first_axis_in_numeric_order(void **state) {
  Fixture *fixture = *state;
  add_doubles(fixture, "run/step_100.out/u", SHAPE(4), (double[]){0, 100, 0, 0});
  add_doubles(fixture, "run/step_9.out/u", SHAPE(4), (double[]){0, 9, 0, 0});
  add_doubles(fixture, "run/step_20.out/u", SHAPE(4), (double[]){0, 20, 0, 0});
  add_numbered(fixture, "run/step_last.out/u", SHAPE(4));
  add_numbered(fixture, "run/step_5.old/u", SHAPE(4));
  set_names(&fixture->layout.fields, "run/step_*.out/u");
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(dataset->values, ((float[12]){[1] = 9, [5] = 20, [9] = 100}), sizeof(float[12]));

  add_doubles(fixture, "run/step_20.out/u", SHAPE(4), (double[]){0, 0, NAN, 0});
  assert_unreadable(fixture, "`run/step_20.out/u` is NaN at x 2");
  add_numbered(fixture, "run/step_20.out/u", SHAPE(3));
  assert_unreadable(fixture, "`run/step_9.out/u` [4] and `run/step_20.out/u` [3] differ in shape");
  add_numbered(fixture, "run/step_10.out/v", SHAPE(4));
  assert_unreadable(fixture, "no data set `run/step_10.out/u`");
  set_names(&fixture->layout.fields, "*/u");
  assert_unreadable(fixture, "no name fits `*/u`");
  add_numbered(fixture, "a1", SHAPE(3, 4));
  add_numbered(fixture, "b2", SHAPE(3, 4));
  set_names(&fixture->layout.fields, "a*,b*");
  assert_unreadable(fixture, "`a1` would be paired with `b2`");
}

static void reads_parameters(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "u", SHAPE(2, 3, 4));
  add_numbered(fixture, "parameters", SHAPE(2, 2));
  add_doubles(fixture, "mach", SHAPE(2), (double[]){8, 9});
  add_doubles(fixture, "0/angle", SCALAR_SHAPE, (double[]){15});
  add_doubles(fixture, "1/angle", SCALAR_SHAPE, (double[]){40});
  g_autoptr(Dataset) plain = read_well(fixture->path, &fixture->layout);
  assert_int_equal(plain->facts.parameters, 2);
  set_names(&fixture->layout.parameters, "mach,parameters,*/angle");
  g_autoptr(Dataset) named = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(named->parameters, ((float[]){8, 0, 1, 15, 9, 2, 3, 40}), sizeof(float[8]));

  add_doubles(fixture, "mach", SHAPE(2), (double[]){8, NAN});
  assert_unreadable(fixture, "`mach` is NaN at index 1");
  add_numbered(fixture, "mach", SHAPE(3));
  assert_unreadable(fixture, "`mach` [3] must have a number or a row for each of the 2 trajectories");
  set_names(&fixture->layout.parameters, "");
  g_autoptr(Dataset) without = read_well(fixture->path, &fixture->layout);
  assert_true(without->facts.parameters == 0 && !without->parameters);
}

static void a_layout_survives_json(void **state) {
  Fixture *fixture = *state;
  set_names(&fixture->layout.parameters, "mach,*/angle");
  fixture->layout.time = g_strdup("");
  g_autoptr(JsonValue) saved = layout_to_json(&fixture->layout);
  g_auto(Layout) layout = layout_plain();
  assert_true(request_read(&(Request){.named = saved}, (Option[]){LAYOUT_OPTIONS(&layout), {0}}, NULL));
  assert_string_equal(layout.parameters[1], "*/angle");
  assert_string_equal(layout.time, "");
  assert_null(layout.coordinates);
}

// ---- Scattered points

static void reads_positions_in_each_form(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "u", SHAPE(5, 3, 4));
  set_axes(fixture, "p,t,n");
  set_names(&fixture->layout.coordinates, "at");
  const struct {
    Shape shape;
    PointsKind kind;
    int dimensions;
    float last; // the last coordinate of trajectory 3, point 1
  } cases[] = {{SHAPE(5), POINTS_SHARED, 1, 1},  {SHAPE(5, 2), POINTS_SHARED, 2, 3},
               {SHAPE(4, 5), POINTS_OWN, 1, 16}, {SHAPE(4, 5, 3), POINTS_OWN, 3, 50},
               {SHAPE(5, 4), POINTS_OWN, 1, 7},  {SHAPE(5, 4, 2), POINTS_OWN, 2, 15}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    add_numbered(fixture, "at", cases[i].shape);
    g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
    assert_true(dataset->facts.points == cases[i].kind && dataset->facts.dimensions == cases[i].dimensions);
    assert_true(scattered_points(dataset, 3)[2 * cases[i].dimensions - 1] == cases[i].last);
    assert_true(point_count(dataset, 3) == 5 && shape_equal(dataset->facts.grid, SHAPE(16)));
    assert_memory_equal(dataset_frame(dataset, 3, 1), ((float[16]){7, 19, 31, 43, 55}), sizeof(float[16]));
  }
  add_numbered(fixture, "at", SHAPE(6, 2));
  assert_unreadable(fixture, "`at` [6, 2] cannot be the positions of the 5 points of `u` [5, 3, 4]");
  add_numbered(fixture, "at", SHAPE(5, 3, 4, 2));
  assert_unreadable(fixture, "`at` changes at trajectory 0, frame 1, point 0; points that move");
  set_names(&fixture->layout.coordinates, "at,x");
  assert_unreadable(fixture, "the coordinates `at` [5, 3, 4, 2] and `x` [4] differ in shape");
  set_names(&fixture->layout.coordinates, "");
  assert_unreadable(fixture, "scattered points need `coordinates`");
}

static void nan_is_padding_only_after_the_last_point(void **state) {
  Fixture *fixture = *state;
  set_axes(fixture, "n,t,p");
  add_doubles(fixture, "u", SHAPE(2, 3, 4), (double[24]){[3] = 5, [14] = 6, [15] = NAN, [19] = 7});
  add_doubles(fixture, "x", SHAPE(2, 4), (double[]){0, 1, 2, 3, 4, 5, 6, NAN});
  add_doubles(fixture, "y", SHAPE(2, 4), (double[]){0, 0, 0, 0, 0, 0, 1, NAN});
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_true(point_count(dataset, 0) == 4 && point_count(dataset, 1) == 3);
  assert_memory_equal(dataset->values, ((float[96]){[3] = 5, [50] = 6}), sizeof(float[96]));
  assert_memory_equal(scattered_points(dataset, 1) + 30, ((float[]){6, 1}), sizeof(float[2]));

  add_doubles(fixture, "u", SHAPE(2, 3, 4), (double[24]){[22] = NAN});
  assert_unreadable(fixture, "`u` is NaN at trajectory 1, frame 2, point 2");
  add_doubles(fixture, "y", SHAPE(2, 4), (double[8]){0});
  assert_unreadable(fixture, "`x` is NaN at trajectory 1, point 3");
  add_doubles(fixture, "y", SHAPE(2, 4), (double[8]){[1] = NAN});
  assert_unreadable(fixture, "`y` is NaN at trajectory 0, point 1");
}

static void groups_may_have_different_numbers_of_points(void **state) {
  Fixture *fixture = *state;
  set_axes(fixture, "n,t,p");
  set_names(&fixture->layout.fields, "*/u");
  set_names(&fixture->layout.coordinates, "*/at");
  add_numbered(fixture, "0/u", SHAPE(3, 5));
  add_numbered(fixture, "0/at", SHAPE(5, 2));
  add_numbered(fixture, "1/u", SHAPE(3, 17));
  add_numbered(fixture, "1/at", SHAPE(17, 2));
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_true(point_count(dataset, 0) == 5 && point_count(dataset, 1) == 17);
  assert_memory_equal(dataset_frame(dataset, 0, 2), ((float[32]){10, 11, 12, 13, 14}), sizeof(float[32]));
  assert_true(dataset_frame(dataset, 1, 2)[16] == 50 && scattered_points(dataset, 1)[33] == 33);

  add_numbered(fixture, "0/at", SHAPE(6, 2));
  assert_unreadable(fixture, "in trajectory 0, `*/u` has 5 points and `*/at` has 6");
  add_numbered(fixture, "0/at", SHAPE(0, 2));
  assert_unreadable(fixture, "`*/at` has no points in trajectory 0");
  add_numbered(fixture, "0/u", SHAPE(2, 5));
  assert_unreadable(fixture, "`0/u` [2, 5] and `1/u` [3, 17] differ in shape");
}

static int64_t find_tick(const Dataset *grid, int axis, float coordinate) {
  int64_t i = 0;
  while (i < grid->facts.grid.size[axis] && (float)grid->coordinates[axis][i] != coordinate)
    i++;
  assert_true(i < grid->facts.grid.size[axis]);
  return i;
}

// Each channel is a multiple of the grid's field at the same place.
static void assert_sampled(const Dataset *scattered, const Dataset *grid, int channels,
                           const float *factors) {
  assert_true(scattered->trajectories == grid->trajectories && scattered->frames == grid->frames);
  assert_int_equal(scattered->facts.channels, channels);
  for (int64_t n = 0; n < grid->trajectories; n++)
    for (int64_t point = 0; point < point_count(scattered, n); point++) {
      const float *at = scattered_points(scattered, n) + 2 * point;
      int64_t node = find_tick(grid, 0, at[0]) * grid->facts.grid.size[1] + find_tick(grid, 1, at[1]);
      for (int64_t frame = 0; frame < grid->frames; frame++)
        for (int64_t c = 0; c < channels; c++)
          assert_true(dataset_frame(scattered, n, frame)[point * channels + c] ==
                      factors[c] * dataset_frame(grid, n, frame)[node]);
    }
}

static void reads_the_scattered_samples_exactly(void **state) {
  Layout *layout = &((Fixture *)*state)->layout;
  g_autofree char *clean_path = reference_path("data/layouts/clean_2d.h5");
  g_autofree char *cloud_path = reference_path("data/layouts/points_2d.h5");
  g_autofree char *mesh_path = reference_path("data/layouts/mesh_groups_2d.h5");
  g_autoptr(Dataset) clean = read_well(clean_path, layout);
  set_axes(*state, "n,t,p");
  set_names(&layout->coordinates, "coords");
  g_autoptr(Dataset) cloud = read_well(cloud_path, layout);
  assert_int_equal(point_count(cloud, 2), 108);
  assert_sampled(cloud, clean, 1, (float[]){1});

  set_axes(*state, "n,p,c,t");
  set_names(&layout->fields, "*/velocity,*/pressure");
  set_names(&layout->coordinates, "*/pos");
  g_autoptr(Dataset) mesh = read_well(mesh_path, layout);
  assert_true(point_count(mesh, 0) == 31 && point_count(mesh, 2) == 37);
  assert_sampled(mesh, clean, 3, (float[]){2, -0.5F, 1});
  set_names(&layout->fields, "absent");
  g_autoptr(Dataset) points = dataset_read_points(mesh_path, layout, NULL);
  assert_memory_equal(points->points, mesh->points, sizeof(float[3][48][2]));
}

// ---- Writing

static Dataset *make_scattered(PointsKind kind, int dimensions) {
  DataFacts facts = {
      .grid = SHAPE(16), .channels = 2, .points = kind, .dimensions = dimensions, .parameters = 2};
  Dataset *dataset = dataset_create("test", 3, 3, facts, DATA_VALUES, NULL);
  for (int i = 0; i < point_set_count(dataset) * 16 * dimensions; i++)
    dataset->points[i] = (float)i / 3;
  for (int set = 0; set < point_set_count(dataset); set++)
    pad_points(dataset, set, 3 - set);
  for (int i = 0; i < 3 * 3 * 32; i++)
    dataset->values[i] = i % 32 / 2 < point_count(dataset, i / 96) ? (float)i : 0;
  dataset->parameters[5] = 8;
  return dataset;
}

static void assert_stored_shape(const char *path, const char *name, Shape shape) {
  g_autoptr(Container) file = container_open(path, NULL);
  g_autoptr(StoredArray) array = stored_array_open(file, name, NULL);
  assert_true(array && shape_equal(array->shape, shape));
}

// Trajectories, frames and points are equally many, so that only labels tell the axes apart.
static void reads_back_scattered_data_and_its_companions(void **state) {
  Fixture *fixture = *state;
  close_file(fixture);
  for (int i = 0; i < 6; i++) {
    int dimensions = 1 + i / 2;
    g_autoptr(Dataset) written = make_scattered(i % 2 ? POINTS_OWN : POINTS_SHARED, dimensions);
    g_autoptr(Dataset) spread = make_scattered(written->facts.points, dimensions);
    spread->values[1] = -1;
    DataFacts tokens = {.grid = i % 2 ? SHAPE(5) : SCALAR_SHAPE, .channels = 4};
    g_autoptr(Dataset) latent = dataset_create("latent", 3, 3, tokens, DATA_VALUES, NULL);
    assert_true(dataset_write(written, &(Companions){spread, latent}, fixture->path, NULL));
    assert_stored_shape(fixture->path, dimensions < 3 ? "z" : "latent",
                        i % 2 ? SHAPE(3, 3, 5, 4) : SHAPE(3, 3, 4));

    set_names(&fixture->layout.fields, "u");
    g_autoptr(Dataset) read = read_well(fixture->path, &fixture->layout);
    size_t mask_bytes = point_set_count(written) * sizeof(float[16]);
    assert_true(read->facts.points == written->facts.points && read->facts.dimensions == dimensions);
    assert_memory_equal(read->values, written->values, sizeof(float[3][3][32]));
    assert_memory_equal(read->points, written->points, mask_bytes * dimensions);
    assert_memory_equal(read->mask, written->mask, mask_bytes);
    assert_memory_equal(read->parameters, written->parameters, sizeof(float[3][2]));
    set_names(&fixture->layout.fields, "spread");
    g_autoptr(Dataset) read_spread = read_well(fixture->path, &fixture->layout);
    assert_memory_equal(read_spread->values, spread->values, sizeof(float[3][3][32]));
  }
}

// ---- Points without values

static void assert_points(const Fixture *fixture, PointsKind kind, Shape shape, float second) {
  GError *error = NULL;
  g_autoptr(Dataset) dataset = dataset_read_points(fixture->path, &fixture->layout, &error);
  assert_no_error(error);
  assert_true(dataset->facts.points == kind && dataset->frames == 1 && dataset->facts.channels == 1);
  assert_true(shape_equal(shape_insert(points_shape(dataset->facts), 0, dataset->trajectories), shape));
  assert_true((dataset->points ? dataset->points[1] : dataset->coordinates[0][1]) == second);
}

static void reads_points_without_fields_or_times(void **state) {
  Fixture *fixture = *state;
  H5Ldelete(fixture->file, "t", H5P_DEFAULT);
  assert_points(fixture, POINTS_GRID, SHAPE(1, 4, 1), 2);
  add_numbered(fixture, "y", SHAPE(4));
  assert_points(fixture, POINTS_GRID, SHAPE(1, 4, 4, 2), 2);
  set_axes(fixture, "p");
  assert_points(fixture, POINTS_SHARED, SHAPE(1, 16, 2), 0);
  g_clear_pointer(&fixture->layout.axes, g_free);
  set_names(&fixture->layout.coordinates, "at");
  add_numbered(fixture, "at", SHAPE(20, 3));
  assert_points(fixture, POINTS_SHARED, SHAPE(1, 32, 3), 1);
  add_numbered(fixture, "at", SHAPE(1, 2));
  assert_points(fixture, POINTS_SHARED, SHAPE(1, 16, 2), 1);
  add_numbered(fixture, "at", SHAPE(5, 20, 2));
  assert_points(fixture, POINTS_OWN, SHAPE(5, 32, 2), 1);

  GError *error = NULL;
  set_names(&fixture->layout.coordinates, "where");
  assert_null(dataset_read_points(fixture->path, &fixture->layout, &error));
  assert_true(g_str_has_prefix(error->message, fixture->path));
  assert_error_says(&error, "no data set `where`");
}

static void written_points_are_read_whatever_the_model_was_trained_on(void **state) {
  Fixture *fixture = *state;
  close_file(fixture);
  g_autoptr(Dataset) grid =
      dataset_create("test", 2, 3, (DataFacts){.grid = SHAPE(4, 4), .channels = 1}, DATA_VALUES, NULL);
  g_autoptr(Dataset) scattered = make_scattered(POINTS_SHARED, 2);
  const char *axes[] = {NULL, "n,t,p,c", "n,t,x,y"};
  for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
    set_axes(fixture, axes[i]);
    assert_true(dataset_write(grid, NULL, fixture->path, NULL));
    assert_points(fixture, POINTS_GRID, SHAPE(1, 4, 4, 2), 1);
    assert_true(dataset_write(scattered, NULL, fixture->path, NULL));
    assert_points(fixture, POINTS_SHARED, SHAPE(1, 16, 2), 1.0F / 3);
  }
}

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
      WITH_FILE(fields_may_differ_in_their_components),
      WITH_FILE(a_star_runs_over_the_first_axis_in_numeric_order),
      WITH_FILE(numbers_in_names_may_have_decimals),
      WITH_FILE(integers_are_missing_only_if_they_are_the_marker),
      WITH_FILE(recognises_the_other_layouts_of_pdebench),
      WITH_FILE(reads_parameters),
      WITH_FILE(a_layout_survives_json),
      WITH_FILE(reads_positions_in_each_form),
      WITH_FILE(nan_is_padding_only_after_the_last_point),
      WITH_FILE(groups_may_have_different_numbers_of_points),
      WITH_FILE(reads_the_scattered_samples_exactly),
      WITH_FILE(reads_back_scattered_data_and_its_companions),
      WITH_FILE(reads_points_without_fields_or_times),
      WITH_FILE(written_points_are_read_whatever_the_model_was_trained_on),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
