// From a user's file to a trained model and its predictions: gaps, conditioning, streaming, and the commands.
#include "runtime/data/statistics.h"
#include "tests/support/command.h"
#include "tests/support/data_files.h"

#include <glib/gstdio.h>
#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

// Each point is on its own, so leaving one out of the file is the same as masking it.
static const char MODEL[] =
    "import losses, optimizers\n"
    "const masked = true\n"
    "data runs = file(\"data.h5\", statics = \"depth\", parameters = \"mach\")\n"
    "block Pointwise() {\n"
    "  param w: [2] = 0\n"
    "  forward(u, case) {\n"
    "    depth = (case.statics - runs.static_mean) / runs.static_std\n"
    "    mach = (case.parameters - runs.parameter_mean) / runs.parameter_std\n"
    "    return u + w[0] * depth + w[1] * mach[:, none]\n"
    "  }\n"
    "}\n"
    "model net = Pointwise()\n"
    "advance(u, case) = net(u, case)\n"
    "train(batch = 4, steps = 200) {\n"
    "  sample u, case from runs.windows(2)\n"
    "  minimize mse(advance(u[:, 0], case), u[:, 1], case.mask if masked else none) with sgd(0.01)\n"
    "}\n";

enum { RUNS = 10, FRAMES = 3, POINTS = 4 };

// At each step a point gains its depth and the trajectory's Mach number, each less its mean in training.
static void write_runs(Fixture *fixture, int points, const double *last_point) {
  double u[RUNS * FRAMES * POINTS], depth[RUNS * POINTS], mach[RUNS];
  for (int i = 0; i < RUNS * FRAMES * points; i++) {
    int n = i / (FRAMES * points), frame = i / points % FRAMES, point = i % points;
    mach[n] = 5 + n % 2;
    depth[n * points + point] = 100 + point;
    u[i] =
        last_point && point == points - 1 ? last_point[frame] : 300 + n + frame * (point - 1 + mach[n] - 5.5);
  }
  begin_file(fixture, "data.h5");
  add_numbered(fixture, "t", SHAPE(FRAMES));
  add_numbered(fixture, "x", SHAPE(points));
  add_doubles(fixture, "u", SHAPE(RUNS, FRAMES, points), u);
  add_doubles(fixture, "depth", SHAPE(RUNS, points), depth);
  add_doubles(fixture, "mach", SHAPE(RUNS), mach);
  if (last_point)
    H5LTset_attribute_double(fixture->file, "u", "missing_value", (double[]){-999}, 1);
  close_file(fixture);
  g_file_set_contents("model.nsm", MODEL, -1, NULL);
}

static void a_masked_point_counts_no_more_than_one_that_is_not_there(void **state) {
  write_runs(*state, POINTS - 1, NULL);
  g_autoptr(JsonValue) without = nsmc_json("run model.nsm -o without --threads 1");
  assert_true(figure(without, "mse") < 0.01 * figure(without, "persistence_mse"));
  write_runs(*state, POINTS, (double[]){-999, -999, -999});
  g_autoptr(JsonValue) masked = nsmc_json("run model.nsm -o masked --threads 1");
  const char *keys[] = {"mse", "relative_l2", "persistence_mse"};
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    assert_true(fabs(figure(masked, keys[i]) / figure(without, keys[i]) - 1) < 1e-2);
  assert_refused("check model.nsm -D masked=false",
                 "the data has missing values, so this stage must leave them out");

  g_free(nsmc("predict masked --data data.h5 -o predicted.h5 --threads 1"));
  g_autoptr(Dataset) predicted = read_well("predicted.h5", &(Layout){0});
  assert_noted(predicted, "10 of the 40 points of all trajectories have missing values and are masked");
  assert_memory_equal(predicted->mask, ((float[]){1, 1, 1, 0}), sizeof(float[4]));
  assert_true(fabs(dataset_frame(predicted, 9, 2)[2] - 312.0) < 0.2 && predicted->statics[1] == 101);
}

static void add_with_gaps(const Fixture *fixture, Shape shape, const double *values) {
  add_doubles(fixture, "u", shape, values);
  H5LTset_attribute_double(fixture->file, "u", "_FillValue", (double[]){NAN}, 1);
}

static void masks_a_point_only_where_it_is_missing(void **state) {
  Fixture *fixture = *state;
  double values[2 * 3 * 4];
  for (int i = 0; i < 24; i++)
    values[i] = i < 12 && i % 4 == 0 ? NAN : 1e5 + i % 2;
  values[12 + 2 * 4 + 3] = NAN;
  add_with_gaps(fixture, SHAPE(2, 3, 4), values);
  for (int scattered = 0; scattered < 2; scattered++) {
    set_axes(fixture, scattered ? "n,t,p" : "n,t,x");
    g_autoptr(Dataset) dataset = dataset_read(fixture->path, &fixture->layout, DATA_HEADER, NULL);
    assert_true(dataset && dataset->facts.has_dropouts && point_count(dataset, 1) == 4);
    assert_memory_equal(dataset_row(dataset, TABLE_MASK, 0), ((float[]){0, 1, 1, 1}), sizeof(float[4]));
    assert_memory_equal(dataset_row(dataset, TABLE_MASK, 1), ((float[]){1, 1, 1, 1}), sizeof(float[4]));
    assert_true(dataset_frame(dataset, 1, 1)[3] == 1e5 + 1 && dataset_frame(dataset, 1, 2)[3] == MISSING);
    g_autofree ChannelStatistics *statistics = measure_channels(dataset, dataset_whole(dataset));
    assert_true(fabs(statistics->mean - (1e5 + 0.55)) < 1e-9 &&
                fabs(statistics->deviation - sqrt(0.55 * 0.45)) < 1e-9);
  }
  for (int i = 12; i < 24; i++)
    values[i] = NAN;
  add_with_gaps(fixture, SHAPE(2, 3, 4), values);
  assert_unreadable(fixture, "trajectory 1 of `u` has no point with all its values in any frame");
}

// Every value gains 2 at each step. A filled value in a loss or a metric would keep the error from vanishing.
static void gaps_that_come_and_go_are_never_trained_on_or_scored(void **state) {
  enum { EMPTY_START = 8 };
  double u[RUNS][FRAMES][POINTS];
  for (int n = 0; n < RUNS; n++)
    for (int frame = 0; frame < FRAMES; frame++)
      for (int point = 0; point < POINTS; point++) {
        bool is_empty = (n == 1 && frame == 1) || (n == EMPTY_START && frame == 0);
        u[n][frame][point] = is_empty || point == (n + frame) % POINTS ? NAN : 10.0 * n + point + 2 * frame;
      }
  add_with_gaps(*state, SHAPE(RUNS, FRAMES, POINTS), &u[0][0][0]);
  add_numbered(*state, "t", SHAPE(FRAMES));
  close_file(*state);
  g_autofree char *model = g_strdup_printf("import losses, optimizers\n"
                                           "data runs = file(\"%s\", axes = \"n,t,x\", split = [8, 2])\n"
                                           "block Drift() {\n"
                                           "  param rate: [1] = 0\n"
                                           "  forward(u, t) = u + rate * t[:, none, none]\n"
                                           "}\n"
                                           "model net = Drift()\n"
                                           "predict(u0, t) = net(u0, t)\n"
                                           "train(batch = 4, steps = 100) {\n"
                                           "  sample u0, t, u, case from runs.pairs()\n"
                                           "  minimize mse(predict(u0, t), u, case.mask) with sgd(0.1)\n"
                                           "}\n",
                                           ((Fixture *)*state)->path);
  g_file_set_contents("model.nsm", model, -1, NULL);
  g_autoptr(JsonValue) metrics = nsmc_json("run model.nsm -o drift --threads 1");
  assert_true(figure(metrics, "persistence_mse") == (4.0 + 16) / 2);

  g_autofree char *command =
      g_strdup_printf("predict drift --data %s -o predicted.h5 --threads 1", ((Fixture *)*state)->path);
  g_free(nsmc(command));
  g_auto(Hdf5Id) file = H5Fopen("predicted.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
  double got[RUNS][FRAMES][POINTS], errors = 0;
  assert_true(H5LTread_dataset_double(file, "u", &got[0][0][0]) >= 0);
  assert_true(isnan(got[0][0][0]) && isfinite(got[0][1][0]) && isnan(got[EMPTY_START][2][1]));
  assert_true(fabs(got[0][1][1] - 3) < 1e-4);
  for (int i = POINTS; i < FRAMES * POINTS; i++) {
    double error = got[9][i / POINTS][i % POINTS] - u[9][i / POINTS][i % POINTS];
    errors += isnan(error) ? 0 : error * error;
  }
  assert_true(fabs(figure(metrics, "mse") / (errors / 6) - 1) < 1e-6);
}

// ---- Streaming

static void streaming_changes_no_result(void **state) {
  write_runs(*state, POINTS, (double[]){0, -999, 0});
  g_autofree char *in_memory = nsmc("run model.nsm -o a --json --threads 1");
  g_setenv("NSM_DATA_MEMORY", "0", true);
  g_autofree char *streamed = nsmc("run model.nsm -o b --json --threads 1");
  g_unsetenv("NSM_DATA_MEMORY");
  assert_string_equal(streamed, in_memory);
}

// Of the mapping that holds the address.
static int64_t resident_kibibytes(const void *address) {
  g_autofree char *maps = NULL;
  assert_true(g_file_get_contents("/proc/self/smaps", &maps, NULL, NULL));
  g_autofree char *start =
      g_strdup_printf("\n%" G_GINTPTR_MODIFIER "x-", (uintptr_t)address & ~(uintptr_t)4095);
  assert_non_null(strstr(maps, start));
  return g_ascii_strtoll(strstr(strstr(maps, start), "Rss:") + strlen("Rss:"), NULL, 10);
}

static void streamed_data_stays_out_of_memory(void **state) {
  enum { SIZE = 1 << 16, COUNT = 64 }; // 48 MiB
  Fixture *fixture = *state;
  add_array(fixture->file, "u", H5T_NATIVE_FLOAT, SHAPE(COUNT, 3, SIZE), NULL, H5P_DEFAULT);
  g_autofree float *values = g_new0(float, COUNT * 3 * SIZE);
  values[COUNT * 3 * SIZE - 2] = 7;
  g_auto(Hdf5Id) array = H5Dopen2(fixture->file, "u", H5P_DEFAULT);
  H5Dwrite(array, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  H5Fflush(fixture->file, H5F_SCOPE_LOCAL);
  set_axes(fixture, "n,t,x");
  set_names(&fixture->layout.coordinates, "");
  for (int is_copied = 0; is_copied < 2; is_copied++) {
    set_names(&fixture->layout.fields, is_copied ? "u[1:]" : "u");
    g_setenv("NSM_DATA_MEMORY", "1", true);
    g_autoptr(Dataset) dataset = read_well(fixture->path, &fixture->layout);
    g_unsetenv("NSM_DATA_MEMORY");
    const Store *store = dataset->stores[TABLE_VALUES];
    assert_true(store_is_streamed(store) && store_is_writable(store) == is_copied);
    int64_t first;
    assert_int_equal(count_zero_trajectories(dataset, &first), dataset->trajectories - 1);
    assert_in_range(resident_kibibytes(dataset->values), 1, 20 << 10);
    float last[2];
    assert_true(store_copy(store, dataset->trajectories * 3 * SIZE - 2, 2, last, NULL) && last[0] == 7);
  }
}

// ---- Commands

static void the_declaration_of_info_can_be_pasted(void **state) {
  Fixture *fixture = *state;
  add_numbered(fixture, "a {b}/\"c\"", SHAPE(4, 5, 3));
  close_file(fixture);
  g_autofree char *info = nsmc("data info data.h5");
  assert_true(
      g_regex_match_simple("float32 +\\[4, 5, 3\\].* 29.5 .*note: .*--axes", info, G_REGEX_DOTALL, 0));
  g_autofree char *source = g_strconcat(strstr(info, "data runs ="), "predict(u, t) = u\n", NULL);
  g_file_set_contents("pasted.nsm", source, -1, NULL);
  g_free(nsmc("check pasted.nsm"));
  g_autofree char *listing = nsmc("data info data.h5 --axes t,x");
  assert_non_null(strstr(listing, "It cannot be read as trajectories"));
}

static void check_refuses_what_cannot_be_trained_on(void **state) {
  write_runs(*state, POINTS, NULL);
  g_free(nsmc("data check data.h5"));
  assert_refused("data check data.h5 --field 'u[:, :1]'", "data.h5: too few frames (1)");
}

static void no_output_overwrites_a_file_that_was_read(void **state) {
  Fixture *fixture = *state;
  write_runs(fixture, POINTS, NULL);
  assert_refused("data convert . -o data.h5", "would overwrite the input");
  begin_file(fixture, "links.h5");
  H5Lcreate_external("data.h5", "u", fixture->file, "u", H5P_DEFAULT, H5P_DEFAULT);
  close_file(fixture);
  assert_refused("data convert links.h5 --axes n,t,x -o data.h5", "would overwrite the input");
  g_free(nsmc("data convert links.h5 --axes n,t,x -o copy.h5"));
  g_autoptr(Dataset) copy = read_well("copy.h5", &(Layout){0});
  assert_true(dataset_frame(copy, 9, 0)[3] == 309);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FILE(a_masked_point_counts_no_more_than_one_that_is_not_there),
      WITH_FILE(masks_a_point_only_where_it_is_missing),
      WITH_FILE(gaps_that_come_and_go_are_never_trained_on_or_scored),
      WITH_FILE(streaming_changes_no_result),
      WITH_FILE(streamed_data_stays_out_of_memory),
      WITH_FILE(the_declaration_of_info_can_be_pasted),
      WITH_FILE(check_refuses_what_cannot_be_trained_on),
      WITH_FILE(no_output_overwrites_a_file_that_was_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
