// Finding a file's layout, taking parts of it, and what goes with the fields.
#include "runtime/data/protocol.h"
#include "runtime/data/statistics.h"
#include "runtime/data/writer.h"
#include "runtime/files/json.h"
#include "tests/support/data_files.h"

#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

static void assert_axes(const Fixture *fixture, const char *axes, const char *note) {
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_string_equal(dataset->provenance->layout.axes, axes);
  assert_noted(dataset, note);
}

static void never_guesses_silently(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "velocity", SHAPE(5, 3, 4));
  assert_axes(fixture, "n,t,x", "the largest there is, `velocity`; confirm it with `fields`");
  add_numbered(fixture, "u", SHAPE(5, 3, 4));
  assert_axes(fixture, "n,t,x", "`velocity` has the shape of `u`, but is not read; name all that is wanted");
  H5Ldelete(fixture->file, "velocity", H5P_DEFAULT);
  assert_axes(fixture, "n,t,x", NULL);
  add_numbered(fixture, "u", SHAPE(4, 5, 3));
  assert_axes(fixture, "x,n,t", "the one order that fits");
  add_numbered(fixture, "u", SHAPE(3, 3, 4));
  assert_axes(fixture, "n,t,x", "also fit \"t,n,x\"; say which with `axes` or --axes");
  add_numbered(fixture, "u", SHAPE(4, 3, 3));
  assert_unreadable(fixture, "could be \"x,t,n\" or \"x,n,t\". Give the order on disk with `axes`");
  set_axes(fixture, "x,n,t");
  assert_axes(fixture, "x,n,t", NULL);
  H5Ldelete(fixture->file, "t", H5P_DEFAULT);
  assert_axes(fixture, "x,n,t", "no times were found");
}

static void attach_scale(const Fixture *fixture, const char *name, int axis, const char *scale_name) {
  g_auto(Hdf5Id) field = H5Dopen2(fixture->file, name, H5P_DEFAULT);
  g_auto(Hdf5Id) scale = H5Dopen2(fixture->file, scale_name, H5P_DEFAULT);
  assert_true(H5DSset_scale(scale, scale_name) >= 0 && H5DSattach_scale(field, scale, axis) >= 0);
}

static void warns_of_fields_on_staggered_grids(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "p", SHAPE(3, 4));
  add_numbered(fixture, "u", SHAPE(3, 4));
  add_numbered(fixture, "faces", SHAPE(4));
  attach_scale(fixture, "p", 1, "x");
  attach_scale(fixture, "u", 1, "faces");
  set_names(&fixture->layout.fields, "p,u");
  assert_axes(fixture, "t,x", "`u` lies along `faces` where `p` lies along `x`");
}

static void a_star_stands_for_any_text_where_no_name_has_a_number(void **state) {
  Fixture *fixture = *state;
  const char *names[] = {"run_high/u", "run_re9_b/u", "run_re10_a/u"};
  for (int i = 0; i < 3; i++)
    add_doubles(fixture, names[i], SHAPE(3, 4), (double[12]){i});
  add_numbered(fixture, "run_log/steps", SHAPE(2));
  set_names(&fixture->layout.fields, "run_*/u");
  g_autoptr(Dataset) named = read_well(fixture->path, &fixture->layout);
  assert_int_equal(named->trajectories, 3);
  assert_memory_equal(named->values, ((float[36]){[12] = 1, [24] = 2}), sizeof(float[36]));
  set_names(&fixture->layout.parameters, "run_*/steps");
  assert_unreadable(fixture, "`run_high/u` would be paired with `run_log/steps`");

  g_clear_pointer(&fixture->layout.parameters, g_strfreev);
  add_numbered(fixture, "run_1/u", SHAPE(3, 4));
  assert_axes(fixture, "n,t,x", "`run_*/u` leaves out `run_high/u`");
}

// More than one read holds, in chunks that divide no axis, so that every kind of edge of a box occurs.
static void takes_a_part_of_a_large_array_in_any_order(void **state) {
  Fixture *fixture = *state;
  Shape disk = SHAPE(45, 2, 41, 3, 303);
  g_autofree double *values = g_new(double, shape_count(disk));
  for (int i = 0, count = (int)shape_count(disk); i < count; i++)
    values[i] = i;
  g_auto(Hdf5Id) chunked = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(chunked, 5, (hsize_t[]){7, 1, 16, 2, 100});
  add_numbered(fixture, "x", SHAPE(45));
  add_numbered(fixture, "y", SHAPE(41));
  add_numbered(fixture, "mach", SHAPE(303));
  set_names(&fixture->layout.fields, "u[1:, -1, ..., 2::2]");
  set_names(&fixture->layout.parameters, "mach");
  set_axes(fixture, "x,y,t,n");
  for (int pass = 0; pass < 2; pass++) {
    add_array(fixture->file, "u", H5T_NATIVE_FLOAT, disk, values, pass ? chunked : H5P_DEFAULT);
    g_autoptr(Dataset) part = read_well(fixture->path, &fixture->layout);
    assert_true(shape_equal(batch_shape(part->facts, part->trajectories), SHAPE(151, 44, 41, 1)));
    assert_true(part->coordinates[0][0] == 1 && part->parameters[150] == 302);
    int wrong = 0;
    for (int i = 0; i < 151 * 3 * 44 * 41; i++) {
      int y = i % 41, x = i / 41 % 44, t = i / (41 * 44) % 3, n = i / (41 * 44 * 3);
      wrong += part->values[i] != ((((x + 1) * 2 + 1) * 41 + y) * 3 + t) * 303 + 2 + 2 * n;
    }
    assert_int_equal(wrong, 0);
  }
  const char *cases[][2] = {{"u[:, 2]", "the index 2 is outside an axis of length 2"},
                            {"u[::-1]", "with a step above 0"},
                            {"u[0,0,0,0,0,0]", "more indices than the data set's 5 axes"},
                            {"u[9:3, 0]", "is empty"},
                            {"u [K]", "no data set `u [K]`"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    set_names(&fixture->layout.fields, cases[i][0]);
    assert_unreadable(fixture, cases[i][1]);
  }
}

static void turns_an_axis_whose_coordinates_fall(void **state) {
  Fixture *fixture = *state;
  add_doubles(fixture, "x", SHAPE(4), (double[]){9, 5, 1, 0});
  add_numbered(fixture, "u", SHAPE(3, 4));
  add_numbered(fixture, "statics", SHAPE(4));
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(dataset->coordinates[0], ((double[]){0, 1, 5, 9}), sizeof(double[4]));
  assert_memory_equal(dataset_frame(dataset, 0, 1), ((float[]){7, 6, 5, 4}), sizeof(float[4]));
  assert_memory_equal(dataset->statics, ((float[]){3, 2, 1, 0}), sizeof(float[4]));
}

static void reads_coordinates_that_meshgrid_made(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "u", SHAPE(3, 2, 4));
  add_doubles(fixture, "x", SHAPE(2, 4), (double[]){0, 2, 3, 4, 0, 2, 3, 4});
  add_doubles(fixture, "y", SHAPE(2, 4), (double[]){7, 7, 7, 7, 5, 5, 5, 5});
  set_axes(fixture, "t,x,y");
  assert_unreadable(fixture,
                    "`x` has a value for each point of the grid, and varies along another axis than x");
  set_axes(fixture, "t,y,x");
  set_names(&fixture->layout.fields, "u[..., 1:]");
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(dataset->coordinates[0], ((double[]){2, 3, 4}), sizeof(double[3]));
  assert_memory_equal(dataset->coordinates[1], ((double[]){5, 7}), sizeof(double[2]));
  assert_memory_equal(dataset->values, ((float[]){5, 1, 6, 2, 7, 3}), sizeof(float[6]));

  add_doubles(fixture, "x", SHAPE(4), (double[]){358, 359, 0, 1});
  assert_unreadable(fixture, "`x` must increase, but x[2] = 0 follows x[1] = 359");
}

static void reads_static_fields_shared_or_own(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "u", SHAPE(2, 3, 4));
  add_numbered(fixture, "depth", SHAPE(4));
  add_numbered(fixture, "force", SHAPE(2, 4, 2));
  set_names(&fixture->layout.statics, "depth,force,u[:, 2]");
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_int_equal(dataset->facts.statics, 4);
  assert_memory_equal(dataset_row(dataset, TABLE_STATICS, 1) + 4, ((float[]){1, 10, 11, 21}),
                      sizeof(float[4]));
  assert_true(dataset_write(dataset, NULL, "copy.h5", NULL));
  g_autoptr(Dataset) copy = read_well("copy.h5", &(Layout){0});
  assert_memory_equal(copy->statics, dataset->statics, sizeof(float[2][4][4]));

  set_names(&fixture->layout.statics, "u");
  assert_unreadable(fixture, "`u` [2, 3, 4] must have the axes of `u` [2, 3, 4], \"n,t,x\", without time");
  set_names(&fixture->layout.fields, "u,depth");
  assert_unreadable(fixture, "One without time belongs in `statics`");
}

static void add_well_field(const Fixture *fixture, const char *name, Shape shape, int in_samples, int in_time,
                           const int *in_space) {
  add_numbered(fixture, name, shape);
  H5LTset_attribute_int(fixture->file, name, "sample_varying", &in_samples, 1);
  H5LTset_attribute_int(fixture->file, name, "time_varying", &in_time, 1);
  H5LTset_attribute_int(fixture->file, name, "dim_varying", in_space, 2);
  g_autofree char *group = g_path_get_dirname(name);
  H5LTset_attribute_string(fixture->file, group, "field_names", strchr(name, '/') + 1);
}

static void repeats_a_field_of_the_well_where_it_does_not_vary(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "dimensions/time", SHAPE(3));
  add_well_field(fixture, "t0_fields/layers", SHAPE(3, 1, 5), false, true, (int[]){0, 1});
  add_well_field(fixture, "t1_fields/wind", SHAPE(2, 4, 2), true, false, (int[]){1, 0});
  add_well_field(fixture, "t2_fields/stress", SHAPE(2, 3, 4, 5, 2, 2), true, true, (int[]){1, 1});
  set_names(&fixture->layout.coordinates, "");
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_string_equal(dataset->provenance->kind, "The Well");
  assert_true(dataset->facts.channels == 5 && dataset->facts.statics == 2);
  // Trajectory 1, frame 2, x 3, y 1.
  assert_memory_equal(dataset_frame(dataset, 1, 2) + 16 * 5, ((float[]){11, 464, 465, 466, 467}),
                      sizeof(float[5]));
  assert_memory_equal(dataset_row(dataset, TABLE_STATICS, 1) + 16 * 2, ((float[]){14, 15}), sizeof(float[2]));
}

// ---- The samples

static Dataset *read_reference(const char *name) {
  g_autofree char *folder = reference_path("data"), *path = g_build_filename(folder, name, NULL);
  return read_well(path, &(Layout){0});
}

// `channel` of each is the clean file's field.
static void recognises_every_sample(G_GNUC_UNUSED void **state) {
  static const struct {
    const char *name, *kind;
    int channels, channel, statics, parameters;
  } SAMPLES[] = {{"pdebench_1d.hdf5", "PDEBench", 1, 0, 0, 1},
                 {"pdebench_cfd_2d.hdf5", "PDEBench", 4, 2, 0, 3},
                 {"pdebench_groups_2d.h5", "PDEBench, a group for each seed", 2, 0, 0, 0},
                 {"well_2d.hdf5", "The Well", 3, 0, 1, 1},
                 {"pdearena_2d.h5", "PDEArena", 3, 0, 0, 1},
                 {"mppde_1d.h5", "MP-PDE", 1, 0, 0, 3},
                 {"fno_v5_2d.mat", "FNO", 1, 0, 0, 0},
                 {"fno_v73_2d.mat", "FNO", 1, 0, 0, 0},
                 {"netcdf3_1d.nc", NULL, 1, 0, 0, 0},
                 {"netcdf4_packed_2d.nc", NULL, 1, 0, 0, 0},
                 {"per_file_1d", NULL, 1, 0, 0, 0},
                 {"per_step_2d.h5", "a group for each step", 1, 0, 0, 0}};
  g_free(reference_path("data"));
  for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
    g_autofree char *name = g_strconcat("layouts/", SAMPLES[i].name, NULL);
    g_autoptr(Dataset) sample = read_reference(name);
    g_autoptr(Dataset) clean =
        read_reference(strstr(name, "1d") ? "layouts/clean_1d.h5" : "layouts/clean_2d.h5");
    DataFacts facts = sample->facts;
    assert_true(g_strcmp0(sample->provenance->kind, SAMPLES[i].kind) == 0);
    assert_true(facts.channels == SAMPLES[i].channels && facts.statics == SAMPLES[i].statics &&
                facts.parameters == SAMPLES[i].parameters && shape_equal(facts.grid, clean->facts.grid));
    assert_true(sample->frames == clean->frames &&
                sample->trajectories == (strstr(name, "step") ? 1 : clean->trajectories));
    assert_memory_equal(sample->times, clean->times, clean->frames * sizeof(double));
    for (int axis = 0; !strstr(name, "fno") && axis < facts.grid.rank; axis++)
      assert_memory_equal(sample->coordinates[axis], clean->coordinates[axis],
                          facts.grid.size[axis] * sizeof(double));
    for (int64_t j = 0; j < sample->trajectories * sample->frames * shape_count(facts.grid); j++)
      assert_true(sample->values[j * facts.channels + SAMPLES[i].channel] == clean->values[j]);
  }
}

static void masks_the_sample_with_missing_values(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) masked = read_reference("layouts/netcdf4_masked_2d.nc");
  g_autoptr(Dataset) clean = read_reference("layouts/clean_2d.h5");
  for (int i = 0; i < 3 * 6 * 108; i++) {
    bool is_there = i % 108 != 2 * 9 + 1 && i % 108 != 7 * 9 + 5;
    assert_true(masked->mask[i / 648 * 108 + i % 108] == is_there &&
                masked->values[i] == is_there * clean->values[i]);
  }
}

static ChannelStatistics measure_whole(const Dataset *dataset) {
  g_autofree ChannelStatistics *statistics = measure_channels(dataset, dataset_whole(dataset));
  return statistics[0];
}

// To the digits that the files' notes give, or to float32's.
static void assert_near(double value, double wanted) {
  if (fabs(value - wanted) > 1e-6 + 1e-7 * fabs(wanted))
    fail_msg("%.9g is not %.9g", value, wanted);
}

static void real_files_give_their_check_values(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) heat = read_reference("real/data_driven_heat.h5");
  assert_near(measure_whole(heat).mean, 1.584753);
  assert_near(measure_whole(heat).deviation, 1.058380);
  assert_near(dataset_frame(heat, 0, 300)[50], 0.125094921);
  assert_true(heat->coordinates[0][199] == 4 && heat->frames == 627);

  g_autoptr(Dataset) shock = read_reference("real/burgers_shock.mat");
  assert_near(measure_whole(shock).mean, 0);
  assert_near(measure_whole(shock).deviation, 0.614338);
  assert_near(dataset_frame(shock, 0, 40)[100], 0.947309837);
  assert_near(shock->times[99], 0.99);

  g_autoptr(Dataset) iberia = read_reference("climate/NCEP_2T.nc");
  assert_true(shape_equal(iberia->facts.grid, SHAPE(9, 6)) && iberia->coordinates[0][0] == -15);
  assert_near(iberia->values[0], 287.40698);
  assert_near(dataset_frame(iberia, 0, 18261)[53], 265.12448);
  assert_near(measure_whole(iberia).mean, 286.81643);
  assert_near(measure_whole(iberia).lowest, 251.95444);
  assert_near(measure_whole(iberia).highest, 305.58017);

  // Its latitudes fall, so the first on disk is the last here.
  g_autoptr(Dataset) america = read_reference("climate/air_temperature_small.nc");
  assert_near(america->values[24], 251.89);
  assert_near(dataset_frame(america, 0, 19)[52 * 25], 295.40);
  assert_near(measure_whole(america).mean, 273.02209);
}

static void splits_the_climate_task_by_counts_of_days(void **state) {
  Fixture *fixture = *state;
  g_autofree char *path = reference_path("data/climate/NCEP_2T.nc");
  set_names(&fixture->layout.fields, "2T[14610:]");
  g_autoptr(Dataset) decade = read_well(path, &fixture->layout);
  g_autoptr(JsonValue) counts = json_pack("[iii]", 1095, 731, 1826);
  Protocol protocol = {0};
  Split split = {0};
  assert_true(OPTION_SHARES.read(counts, &protocol.shares) && split_dataset(decade, &protocol, &split, NULL));
  assert_true(split.by_time && split.training.frames == 1095 && split.test.first_frame + 1 == 16436 - 14610);
  // 2001-01-01, in days since 1950-01-01.
  assert_true(floor(decade->times[0]) == 18628);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FILE(never_guesses_silently),
      WITH_FILE(warns_of_fields_on_staggered_grids),
      WITH_FILE(a_star_stands_for_any_text_where_no_name_has_a_number),
      WITH_FILE(takes_a_part_of_a_large_array_in_any_order),
      WITH_FILE(turns_an_axis_whose_coordinates_fall),
      WITH_FILE(reads_coordinates_that_meshgrid_made),
      WITH_FILE(reads_static_fields_shared_or_own),
      WITH_FILE(repeats_a_field_of_the_well_where_it_does_not_vary),
      cmocka_unit_test(recognises_every_sample),
      cmocka_unit_test(masks_the_sample_with_missing_values),
      cmocka_unit_test(real_files_give_their_check_values),
      WITH_FILE(splits_the_climate_task_by_counts_of_days),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
