// The formats besides plain HDF5, links, and series of files.
#include "runtime/data/calendar.h"
#include "runtime/data/file_series.h"
#include "runtime/data/writer.h"
#include "tests/support/data_files.h"

#include <glib/gstdio.h>
#include <hdf5_hl.h>
#include <lzf.h>
#include <matio.h>
#include <netcdf.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void cut_short(const char *path, int bytes) {
  GStatBuf facts;
  assert_true(g_stat(path, &facts) == 0 && truncate(path, facts.st_size - bytes) == 0);
}

// ---- NetCDF

enum { DAYS = 3, LEVELS = 2, LATITUDES = 3, LONGITUDES = 4, DAY_SIZE = LEVELS * LATITUDES * LONGITUDES };

static void put_text(int file, int variable, const char *name, const char *text) {
  nc_put_att_text(file, variable, name, strlen(text), text);
}

// As NOAA's air.YYYY.nc: packed, with latitudes that fall. Each stored value is its position, from `first`
// on.
static void write_year(const char *path, int mode, const char *units, double first_hour, int first) {
  static const char *const NAMES[] = {"time", "level", "lat", "lon"};
  const size_t sizes[] = {DAYS, LEVELS, LATITUDES, LONGITUDES}, origin[4] = {0};
  const double ticks[4][4] = {
      {first_hour, first_hour + 24, first_hour + 48}, {1000, 925}, {90, 0, -90}, {0, 90, 180, 270}};
  int file, dimensions[4], scales[4], air;
  assert_int_equal(nc_create(path, mode, &file), NC_NOERR);
  for (int i = 0; i < 4; i++) {
    nc_def_dim(file, NAMES[i], i ? sizes[i] : NC_UNLIMITED, &dimensions[i]);
    nc_def_var(file, NAMES[i], NC_DOUBLE, 1, &dimensions[i], &scales[i]);
  }
  put_text(file, scales[0], "units", units);
  nc_def_var(file, "air", NC_SHORT, 4, dimensions, &air);
  nc_put_att_float(file, air, "scale_factor", NC_FLOAT, 1, &(float){0.25F});
  nc_put_att_float(file, air, "add_offset", NC_FLOAT, 1, &(float){250});
  nc_put_att_short(file, air, "missing_value", NC_SHORT, 1, &(short){32766});
  nc_enddef(file);
  for (int i = 0; i < 4; i++)
    nc_put_vara_double(file, scales[i], origin, &sizes[i], ticks[i]);
  int values[DAYS * DAY_SIZE];
  for (int i = 0; i < DAYS * DAY_SIZE; i++)
    values[i] = first + i;
  assert_int_equal(nc_put_vara_int(file, air, origin, sizes, values), NC_NOERR);
  assert_int_equal(nc_close(file), NC_NOERR);
}

static void joins_years_of_both_kinds_of_netcdf(void **state) {
  Fixture *fixture = *state;
  write_year("air.2011.nc", NC_CLOBBER, "hours since 1-1-1 00:00:0.0", 17628096 - 72, 0);
  write_year("air.2012.nc", NC_NETCDF4, "hours since 1800-01-01 00:00:0.0", 1858344, DAYS * DAY_SIZE);
  set_names(&fixture->layout.fields, "air[:, 1, :2]");
  g_autoptr(Dataset) dataset = read_well("air.*.nc", &fixture->layout);
  assert_noted(dataset, NULL);
  assert_true(dataset->trajectories == 1 && dataset->frames == 2 * DAYS && even_time_step(dataset) == 24);
  assert_true(shape_equal(dataset->facts.grid, SHAPE(LONGITUDES, 2)) && !dataset->facts.has_gaps);
  assert_memory_equal(dataset->coordinates[1], ((double[]){0, 90}), sizeof(double[2]));
  for (int i = 0; i < 2 * DAYS * LONGITUDES * 2; i++) {
    int day = i / 8, longitude = i / 2 % 4, latitude = 1 - i % 2;
    assert_true(dataset->values[i] == 250 + 0.25 * (day * DAY_SIZE + 12 + latitude * 4 + longitude));
  }
  write_year("air.2013.nc", NC_CLOBBER, "months since 2013", 0, 0);
  assert_path_unreadable("air.*.nc", &fixture->layout, "air.2013.nc has its times in \"months since 2013\"");
  set_names(&fixture->layout.fields, "air");
  g_autoptr(Dataset) levels = read_well("air.2012.nc", &fixture->layout);
  assert_true(shape_equal(levels->facts.grid, SHAPE(LONGITUDES, LATITUDES, LEVELS)));
}

static void converts_times_across_the_change_of_calendar(G_GNUC_UNUSED void **state) {
  double times[] = {0, 1.5};
  assert_true(convert_times(times, 2, "days since 1582-10-15", "hours since 1582-10-04T12:00:00Z", NULL));
  assert_true(times[0] == 12 && times[1] == 48);
  assert_false(convert_times(times, 2, "days since then", "days since 1950-01-01", NULL));
}

static void counts_days_in_the_calendar_of_the_file(void **state) {
  static const struct {
    const char *name;
    double days; // from 1 February 1896 to 1 March 1900
  } CALENDARS[] = {{"gregorian", 1489}, {"proleptic_gregorian", 1489},
                   {"julian", 1490},    {"noleap", 1488},
                   {"366_day", 1493},   {"360_day", 1470}};
  Fixture *fixture = *state;
  for (size_t i = 0; i < G_N_ELEMENTS(CALENDARS); i++) {
    for (int later = 0; later < 2; later++) {
      begin_file(fixture, later ? "year_1.h5" : "year_0.h5");
      add_numbered(fixture, "u", SHAPE(3, 4));
      add_numbered(fixture, "x", SHAPE(4));
      add_doubles(fixture, "t", SHAPE(3), (double[]){0, 1, 2});
      H5LTset_attribute_string(fixture->file, "t", "units",
                               later ? "days since 1900-03-01" : "days since 1896-02-01");
      H5LTset_attribute_string(fixture->file, "t", "calendar", CALENDARS[i].name);
    }
    g_autoptr(Dataset) joined = read_well("year_*.h5", &fixture->layout);
    assert_true(joined->times[3] == CALENDARS[i].days && dataset_write(joined, NULL, "joined.h5", NULL));
    g_autoptr(Dataset) written = read_well("joined.h5", &fixture->layout);
    assert_string_equal(written->calendar, CALENDARS[i].name);
  }
  H5LTset_attribute_string(fixture->file, "t", "calendar", "noleap");
  assert_path_unreadable("year_*.h5", &fixture->layout,
                         "year_1.h5 has the calendar \"noleap\", but year_0.h5 has \"360_day\"");
}

static void refuses_classic_netcdf_that_ends_early(void **state) {
  Fixture *fixture = *state;
  const int modes[] = {NC_CLOBBER, NC_64BIT_OFFSET, NC_64BIT_DATA};
  for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
    write_year("air.nc", modes[i], "hours", 0, 0);
    dataset_destroy(read_well("air.nc", &fixture->layout));
    cut_short("air.nc", 4);
    assert_path_unreadable("air.nc", &fixture->layout, "air.nc: truncated file");
  }
}

// ---- MATLAB

static matvar_t *create_variable(const char *name, Shape shape) {
  size_t sizes[MAX_RANK];
  for (int axis = 0; axis < shape.rank; axis++)
    sizes[axis] = shape.size[axis];
  g_autofree float *values = g_new(float, shape_count(shape));
  for (int i = 0; i < shape_count(shape); i++)
    values[i] = (float)i + 1;
  return Mat_VarCreate(name, MAT_C_SINGLE, MAT_T_SINGLE, shape.rank, sizes, values, 0);
}

static void put_variable(mat_t *file, const char *name, Shape shape, enum matio_compression compression) {
  matvar_t *variable = create_variable(name, shape);
  assert_int_equal(Mat_VarWrite(file, variable, compression), 0);
  Mat_VarFree(variable);
}

static void reads_the_files_of_fno_in_each_version(void **state) {
  Fixture *fixture = *state;
  for (int i = 0; i < 3; i++) {
    mat_t *file = Mat_CreateVer("fno.mat", NULL, i < 2 ? MAT_FT_MAT5 : MAT_FT_MAT73);
    enum matio_compression compression = i ? MAT_COMPRESSION_ZLIB : MAT_COMPRESSION_NONE;
    put_variable(file, "a", SHAPE(2, 3, 4), compression);
    put_variable(file, "t", SHAPE(1, 5), compression);
    put_variable(file, "u", SHAPE(2, 3, 4, 5), compression);
    Mat_Close(file);
    g_autoptr(Dataset) dataset = read_well("fno.mat", &fixture->layout);
    assert_true(dataset->frames == 6 && dataset->times[0] == 0 && dataset->times[5] == 5);
    for (int at = 0; at < 2 * 6 * 12; at++) {
      int n = at / 72, frame = at / 12 % 6, x = at / 4 % 3, y = at % 4;
      assert_true(dataset->values[at] == 1 + n + 2 * x + 6 * y + 24 * MAX(frame - 1, 0));
    }
    cut_short("fno.mat", 600 * (i == 2) + 8);
    assert_path_unreadable("fno.mat", &fixture->layout, "truncated file");
  }
}

static void a_struct_is_a_group(void **state) {
  Fixture *fixture = *state;
  for (int compressed = 0; compressed < 2; compressed++) {
    matvar_t *solution =
        Mat_VarCreateStruct("solution", 2, (size_t[]){1, 1}, (const char *[]){"t", "u", "x"}, 3);
    Mat_VarSetStructFieldByName(solution, "t", 0, create_variable("t", SHAPE(1, 3)));
    Mat_VarSetStructFieldByName(solution, "u", 0, create_variable("u", SHAPE(3, 2)));
    Mat_VarSetStructFieldByName(solution, "x", 0, create_variable("x", SHAPE(2, 1)));
    mat_t *file = Mat_CreateVer("struct.mat", NULL, MAT_FT_MAT5);
    assert_int_equal(Mat_VarWrite(file, solution, compressed ? MAT_COMPRESSION_ZLIB : MAT_COMPRESSION_NONE),
                     0);
    Mat_VarFree(solution);
    Mat_Close(file);
    g_autoptr(Dataset) dataset = read_well("struct.mat", &fixture->layout);
    assert_noted(dataset, "the largest there is, `solution/u`");
    assert_true(dataset->times[2] == 3 && dataset->coordinates[0][1] == 2);
    assert_memory_equal(dataset->values, ((float[]){1, 4, 2, 5, 3, 6}), sizeof(float[6]));
  }
}

// ---- HDF5

static void reads_lzf(void **state) {
  Fixture *fixture = *state;
  float values[3][4] = {[2] = {0, 0, 0, 7}};
  char packed[64];
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 2, (hsize_t[]){3, 4});
  H5Pset_filter(creation, 32000, H5Z_FLAG_OPTIONAL, 3, (unsigned[]){4, LZF_VERSION, sizeof values});
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(3, 4), NULL, creation);
  add_array(fixture->file, "cut", H5T_NATIVE_FLOAT, SHAPE(3, 4), NULL, creation);
  for (int cut = 0; cut < 2; cut++) {
    g_auto(Hdf5Id) field = H5Dopen2(fixture->file, cut ? "cut" : "u", H5P_DEFAULT);
    unsigned length = lzf_compress(values, sizeof values - cut * sizeof(float), packed, sizeof packed);
    assert_true(H5Dwrite_chunk(field, H5P_DEFAULT, 0, (hsize_t[]){0, 0}, length, packed) >= 0);
  }
  close_file(fixture);
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(dataset->values, values, sizeof values);
  set_names(&fixture->layout.fields, "cut");
  assert_unreadable(fixture, "cannot read `cut` at frame 0");
}

// Scale-offset makes a chunk shorter before LZF sees it.
static void reads_lzf_after_scale_offset(void **state) {
  Fixture *fixture = *state;
  unsigned char plain[128], packed[256];
  hsize_t corner[] = {0, 0}, bytes = 0;
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, 2, (hsize_t[]){3, 4});
  H5Pset_scaleoffset(creation, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT);
  add_array(fixture->file, "half", H5T_NATIVE_INT, SHAPE(3, 4), (double[12]){3, 1, [11] = 2}, creation);
  // HDF5 creates no data set with a filter that can only decode, as the reader's does.
  if (H5Zfilter_avail(32000) > 0)
    assert_true(H5Zunregister(32000) >= 0);
  H5Pset_filter(creation, 32000, H5Z_FLAG_OPTIONAL, 3, (unsigned[]){4, LZF_VERSION, sizeof(int[12])});
  add_array(fixture->file, "u", H5T_NATIVE_INT, SHAPE(3, 4), NULL, creation);
  {
    g_auto(Hdf5Id) half = H5Dopen2(fixture->file, "half", H5P_DEFAULT);
    g_auto(Hdf5Id) field = H5Dopen2(fixture->file, "u", H5P_DEFAULT);
    assert_true(H5Dget_chunk_storage_size(half, corner, &bytes) >= 0 && bytes < sizeof(int[12]));
    assert_true(H5Dread_chunk(half, H5P_DEFAULT, corner, &(uint32_t){0}, plain) >= 0);
    unsigned length = lzf_compress(plain, bytes, packed, sizeof packed);
    assert_true(H5Dwrite_chunk(field, H5P_DEFAULT, 0, corner, length, packed) >= 0);
  }
  close_file(fixture);
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_memory_equal(dataset->values, ((float[12]){3, 1, [11] = 2}), sizeof(float[12]));
}

static void follows_links(void **state) {
  Fixture *fixture = *state;
  H5Lcreate_external("other.h5", "deep/values", fixture->file, "far", H5P_DEFAULT, H5P_DEFAULT);
  H5Lcreate_soft("/far", fixture->file, "u", H5P_DEFAULT, H5P_DEFAULT);
  H5Lcreate_soft("/nothing", fixture->file, "lost", H5P_DEFAULT, H5P_DEFAULT);
  begin_file(fixture, "other.h5");
  add_numbered(fixture, "deep/values", SHAPE(3, 4));
  close_file(fixture);
  assert_int_equal(g_chdir("/"), 0);
  g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
  assert_true(dataset->values[11] == 11);
  const GPtrArray *files = dataset->provenance->files;
  assert_true(g_str_has_suffix(files->pdata[files->len - 1], "/other.h5"));

  assert_int_equal(g_unlink(files->pdata[files->len - 1]), 0);
  set_names(&fixture->layout.fields, "far");
  assert_unreadable(fixture, "`far` is a link to another file, which is missing");
  set_names(&fixture->layout.fields, "lost");
  assert_unreadable(fixture, "`lost` is a link that leads nowhere");
}

// ---- Series of files

static void write_run(Fixture *fixture, int number, int64_t frames, double first_time) {
  g_autofree char *path = g_strdup_printf("runs/run_%d.h5", number);
  g_mkdir("runs", 0777);
  begin_file(fixture, path);
  add_doubles(fixture, "u", SHAPE(frames, 4), (double[12]){number});
  add_doubles(fixture, "t", SHAPE(frames), (double[]){first_time, first_time + 1, first_time + 2});
  add_numbered(fixture, "x", SHAPE(4));
  H5LTset_attribute_int(fixture->file, "/", "seed", &number, 1);
  close_file(fixture);
}

static void reads_more_files_than_can_be_open_in_numeric_order(void **state) {
  enum { FILES = 40 };
  Fixture *fixture = *state;
  for (int i = 0; i < FILES; i++)
    write_run(fixture, i, 3, 0);
  g_file_set_contents("runs/stats.yaml", "mean: 0", -1, NULL);
  set_names(&fixture->layout.parameters, "@seed");
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILES / 2, limit.rlim_max});
  g_autoptr(Dataset) by_folder = dataset_read("runs", &fixture->layout, DATA_VALUES, NULL);
  setrlimit(RLIMIT_NOFILE, &limit);
  g_autoptr(Dataset) by_star = read_well("runs/run_*.h5", &fixture->layout);
  assert_true(by_folder && by_folder->trajectories == FILES && by_star->trajectories == FILES);
  for (int i = 0; i < FILES; i++)
    assert_true(*dataset_frame(by_folder, i, 0) == i && by_star->parameters[i] == i);
}

static void tells_whether_an_output_would_be_read_as_data(void **state) {
  write_run(*state, 0, 3, 0);
  assert_true(would_join_series("runs/predicted.h5", "./runs/") &&
              would_join_series("./runs/run_all.h5", "runs/run_*"));
  assert_false(would_join_series("runs/predicted.h5", "runs/run_*") ||
               would_join_series("runs/out/u.h5", "runs") || would_join_series("runs/metrics.json", "runs"));
}

static void refuses_files_that_disagree(void **state) {
  Fixture *fixture = *state;
  const Layout *layout = &fixture->layout;
  assert_path_unreadable("runs/*.h5", layout, "no data file fits");
  write_run(fixture, 0, 3, 0);
  write_run(fixture, 1, 3, 0);
  write_run(fixture, 2, 2, 0);
  assert_path_unreadable("runs", layout, "runs/run_2.h5 has 2 frames, but runs/run_0.h5 has 3");
  write_run(fixture, 2, 3, 0.5);
  assert_path_unreadable("runs", layout, "runs/run_2.h5 has t[0] = 0.5, but runs/run_0.h5 has 0");
  g_file_set_contents("runs/run_2.h5", "<html>", -1, NULL);
  assert_path_unreadable("runs", layout, "runs/run_2.h5: not an HDF5 file");
  set_axes(fixture, "t,x");
  assert_path_unreadable("runs", layout, "runs/run_1.h5: the times must increase");
}

static void later_frames_keep_the_parameters_and_static_fields(void **state) {
  Fixture *fixture = *state;
  write_run(fixture, 0, 3, 0);
  write_run(fixture, 1, 3, 3);
  set_names(&fixture->layout.statics, "x");
  g_autoptr(Dataset) joined = read_well("runs", &fixture->layout);
  assert_true(joined->frames == 6 && joined->statics[3] == 3);
  set_names(&fixture->layout.statics, "u[0]");
  assert_path_unreadable("runs", &fixture->layout, "runs/run_1.h5: its `statics` differ");
  set_names(&fixture->layout.parameters, "@seed");
  assert_path_unreadable("runs", &fixture->layout, "runs/run_1.h5: its `parameters` differ");
}

static void write_square(Fixture *fixture, const char *path, const char *outer, const char *units) {
  begin_file(fixture, path);
  add_numbered(fixture, "u", SHAPE(3, 4, 4));
  add_numbered(fixture, "t", SHAPE(3));
  add_numbered(fixture, "x", SHAPE(4));
  add_numbered(fixture, "y", SHAPE(4));
  H5LTset_attribute_string(fixture->file, "u", "units", units);
  g_auto(Hdf5Id) field = H5Dopen2(fixture->file, "u", H5P_DEFAULT);
  H5DSset_label(field, 0, "t");
  H5DSset_label(field, 1, outer);
  H5DSset_label(field, 2, *outer == 'x' ? "y" : "x");
}

static void files_must_agree_in_their_axes_and_units(void **state) {
  Fixture *fixture = *state;
  write_square(fixture, "run_0.h5", "x", "K");
  write_square(fixture, "run_1.h5", "x", "degC");
  write_square(fixture, "run_2.h5", "x", "degC");
  g_autoptr(Dataset) mixed = read_well("run_*.h5", &fixture->layout);
  assert_noted(mixed,
               "in \"K\" in the first file, and is not converted where it is in \"degC\", as in run_1.h5");
  write_square(fixture, "run_3.h5", "y", "K");
  assert_path_unreadable("run_*.h5", &fixture->layout,
                         "run_3.h5: `u` has the axes \"t,y,x\", but \"t,x,y\" in the first file");
}

static void a_file_may_hold_one_frame_or_one_mesh(void **state) {
  Fixture *fixture = *state;
  for (int i = 0; i < 2; i++) {
    begin_file(fixture, i ? "part_10.h5" : "part_5.h5");
    add_doubles(fixture, "u", SHAPE(4), (double[4]){0, i + 1});
    H5LTset_attribute_double(fixture->file, "/", "time", (double[]){0.5 * i}, 1);
    add_numbered(fixture, "v", SHAPE(3, 5 + 15 * i));
    add_numbered(fixture, "at", SHAPE(5 + 15 * i, 2));
  }
  close_file(fixture);
  set_axes(fixture, "t,x");
  g_autoptr(Dataset) frames = read_well("part_*.h5", &fixture->layout);
  assert_true(frames->frames == 2 && frames->times[1] == 0.5 && dataset_frame(frames, 0, 1)[1] == 2);
  assert_noted(frames, "no coordinates were found");

  set_axes(fixture, "n,t,p");
  set_names(&fixture->layout.fields, "v");
  set_names(&fixture->layout.coordinates, "at");
  fixture->layout.time = g_strdup("");
  g_autoptr(Dataset) meshes = read_well("part_*.h5", &fixture->layout);
  assert_true(meshes->facts.points == POINTS_OWN && point_count(meshes, 0) == 5 &&
              point_count(meshes, 1) == 20);
  assert_memory_equal(dataset_frame(meshes, 0, 2), ((float[32]){10, 11, 12, 13, 14}), sizeof(float[32]));
  assert_true(dataset_frame(meshes, 1, 2)[19] == 59 && scattered_points(meshes, 1)[39] == 39);
  set_axes(fixture, "t,p");
  assert_path_unreadable("part_*.h5", &fixture->layout, "part_10.h5: its points differ");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FILE(joins_years_of_both_kinds_of_netcdf),
      cmocka_unit_test(converts_times_across_the_change_of_calendar),
      WITH_FILE(counts_days_in_the_calendar_of_the_file),
      WITH_FILE(refuses_classic_netcdf_that_ends_early),
      WITH_FILE(reads_the_files_of_fno_in_each_version),
      WITH_FILE(a_struct_is_a_group),
      WITH_FILE(reads_lzf),
      WITH_FILE(reads_lzf_after_scale_offset),
      WITH_FILE(follows_links),
      WITH_FILE(reads_more_files_than_can_be_open_in_numeric_order),
      WITH_FILE(tells_whether_an_output_would_be_read_as_data),
      WITH_FILE(refuses_files_that_disagree),
      WITH_FILE(later_frames_keep_the_parameters_and_static_fields),
      WITH_FILE(files_must_agree_in_their_axes_and_units),
      WITH_FILE(a_file_may_hold_one_frame_or_one_mesh),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
