#include "runtime/data/reader.h"
#include "runtime/data/statistics.h"
#include "runtime/files/json.h"
#include "tests/support/generated.h"

#include <complex.h>
#include <glib/gstdio.h>
#include <math.h>

static void noise_is_standard_normal(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("noise", "{\"grid\": [16, 20], \"channels\": 2}", 2);
  assert_true(shape_equal(batch_shape(dataset->facts, 1), SHAPE(1, 16, 20, 2)));
  g_autofree ChannelStatistics *found = measure_channels(dataset, dataset_whole(dataset));
  assert_true(fabs(found[1].mean) < 0.04 && fabs(found[1].deviation - 1) < 0.03);
}

static void threads_do_not_change_the_data(G_GNUC_UNUSED void **state) {
  const char *cases[][2] = {
      {"navier_stokes", "{\"points\": 8, \"duration\": 1, \"frames\": 2, \"trajectories\": 5}"},
      {"wave", "{\"points\": 24, \"frames\": 2, \"trajectories\": 5}"},
      {"cone", "{\"points\": 8, \"cells\": [12, 8], \"frames\": 2, \"trajectories\": 5}"},
      {"cone_by_mach", "{\"points\": 8, \"cells\": [12, 8], \"trajectories\": 5}"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Dataset) one = generate_well(cases[i][0], cases[i][1], 1);
    g_autoptr(Dataset) many = generate_well(cases[i][0], cases[i][1], 3);
    size_t bytes = one->frames * frame_size(one->facts) * sizeof(float);
    assert_memory_equal(one->values, many->values, 5 * bytes);
    assert_memory_not_equal(one->values, dataset_frame(one, 1, 0), bytes);
  }
}

static void a_file_holds_what_memory_would(G_GNUC_UNUSED void **state) {
  const char *arguments = "{\"points\": 7, \"cells\": [12, 8], \"frames\": 2, \"trajectories\": 5}";
  g_autoptr(JsonValue) name = json_pack("[s]", "cone"), named = json_loads(arguments, 0, NULL);
  Request request = {.function = "generate", .positional = name, .named = named, .place = "test"};
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp("nsm-XXXXXX.h5", &path, NULL), NULL);
  assert_true(generate_into_file(&(Generation){.request = &request, .threads = 3}, path, NULL));
  g_auto(Layout) layout = layout_plain();
  g_autoptr(Dataset) stored = dataset_read(path, &layout, DATA_VALUES, NULL);
  g_remove(path);
  g_autoptr(Dataset) made = generate_well("cone", arguments, 1);
  assert_memory_equal(stored->values, made->values, sizeof(float[5][3][7][7]));
  assert_memory_equal(stored->parameters, made->parameters, sizeof(float[5]));
  assert_memory_equal(stored->times, made->times, sizeof(double[3]));
  assert_memory_equal(stored->coordinates[1], made->coordinates[1], sizeof(double[7]));
}

// ---- Transport

// The coefficient of exp(2πi k·x) in the first frame on a grid.
static double complex coefficient(const Dataset *grid, int64_t trajectory, int64_t channel, const int *wave) {
  g_autofree float *points = dataset_points(grid);
  double complex sum = 0;
  int64_t count = shape_count(grid->facts.grid), rank = MIN(grid->facts.grid.rank, MAX_SPACE_AXES);
  for (int64_t i = 0; i < count; i++) {
    double turns = 0;
    for (int axis = 0; axis < rank; axis++)
      turns += wave[axis] * (double)points[i * rank + axis];
    sum +=
        dataset_frame(grid, trajectory, 0)[i * grid->facts.channels + channel] * cexp(-2 * G_PI * I * turns);
  }
  return sum / (double)count;
}

// Holds the last frame of `other` against the Fourier series of the first frame on the grid.
static void assert_transported(const Dataset *grid, const Dataset *other, int64_t trajectory,
                               int64_t channel) {
  const double direction[] = {1, -0.7, 0.45};
  int rank = MIN(grid->facts.grid.rank, MAX_SPACE_AXES);
  int64_t channels = grid->facts.channels, count = point_count(other, trajectory);
  double speed =
      (other->parameters ? other->parameters[trajectory] : 0.25) * (1 + (double)channel / (double)channels);
  g_autofree float *nodes = other->points ? NULL : dataset_points(other);
  const float *points = nodes ? nodes : scattered_points(other, trajectory);
  g_autofree double *wanted = g_new0(double, count);
  for (int mode = 0; mode < pow(5, rank); mode++) {
    const int wave[] = {mode % 5 - 2, mode / 5 % 5 - 2, mode / 25 - 2};
    double complex amplitude = coefficient(grid, trajectory, channel, wave);
    for (int64_t i = 0; i < count; i++) {
      double complex exponent = 0;
      for (int axis = 0; axis < rank; axis++) {
        double k = 2 * G_PI * wave[axis];
        exponent += I * k * (points[i * rank + axis] - speed * direction[axis]) - 0.002 * k * k;
      }
      wanted[i] += creal(amplitude * cexp(exponent));
    }
  }
  const float *last = dataset_frame(other, trajectory, other->frames - 1);
  for (int64_t i = 0; i < count; i++)
    assert_true(fabs(last[i * channels + channel] - wanted[i]) < 1e-5);
}

static void transport_follows_its_equation(G_GNUC_UNUSED void **state) {
  const char *grids[] = {"7", "[5, 6]", "[6, 5, 7]"};
  for (int i = 0; i < 3; i++) {
    g_autofree char *common =
        g_strdup_printf("{\"grid\": %s, \"channels\": 2, \"trajectories\": 2", grids[i]);
    g_autofree char *plain = g_strconcat(common, "}", NULL);
    g_autofree char *varied = g_strconcat(common, ", \"points\": [5, 9], \"vary_speed\": true}", NULL);
    g_autoptr(Dataset) grid = generate_well("transport", plain, 1);
    g_autoptr(Dataset) scattered = generate_well("transport", varied, 1);
    assert_true(scattered->facts.dimensions == i + 1 && scattered->parameters[0] != scattered->parameters[1]);
    for (int j = 0; j < 4; j++) {
      assert_transported(grid, grid, j / 2, j % 2);
      assert_transported(grid, scattered, j / 2, j % 2);
    }
  }
}

static void transport_is_of_order_one_and_does_not_persist(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("transport", "{\"grid\": [8, 8]}", 2);
  assert_float_equal(frame_rms(dataset, 0), 1, 1e-5);
  assert_true(persistence_mse(dataset, 0, 1, 21) > 0.7 && persistence_mse(dataset, 0, 1, 2) > 0.005);
}

static void transport_scatters_points_for_each_trajectory(G_GNUC_UNUSED void **state) {
  const char *arguments = "{\"points\": [17, 19], \"frames\": 1, \"trajectories\": 30, \"vary_speed\": true}";
  g_autoptr(Dataset) one = generate_well("transport", arguments, 1);
  g_autoptr(Dataset) many = generate_well("transport", arguments, 3);
  g_autoptr(Dataset) header = generate_header("transport", arguments, &(Split){0});
  assert_true(!header->values && header->facts.points == POINTS_OWN && header->facts.parameters == 1);
  assert_true(shape_equal(header->facts.grid, SHAPE(32)) && shape_equal(one->facts.grid, SHAPE(32)));
  assert_memory_equal(one->values, many->values, sizeof(float[30][2][32]));
  assert_memory_equal(one->points, many->points, sizeof(float[30][32][2]));
  Mask counts = 0;
  for (int trajectory = 0; trajectory < 30; trajectory++) {
    int64_t count = point_count(one, trajectory);
    counts |= mask_of((int)count);
    const float *points = scattered_points(one, trajectory);
    assert_memory_equal(points + 2 * 31, points + 2 * (count - 1), sizeof(float[2]));
    assert_true(dataset_frame(one, trajectory, 1)[count] == 0);
  }
  assert_int_equal(counts, mask_of(17) | mask_of(18) | mask_of(19));
}

static void bad_requests_are_refused(G_GNUC_UNUSED void **state) {
  const char *cases[][3] = {
      {"burger", "{}", "no generator \"burger\"; there are \"burgers\", "},
      {"burgers", "{\"points\": 33}", "must be even"},
      {"burgers", "{\"nu\": 0}", "above 0"},
      {"burgers", "{\"split\": [0.8, 0.3]}", "add up to 1"},
      {"burgers", "{\"nu\": 1e-6, \"points\": 32, \"duration\": 5, \"trajectories\": 4}", "blows up"},
      {"forced_burgers", "{\"frames\": 250}", "at most 249"},
      {"navier_stokes", "{\"points\": 2}", "must be even, from 4"},
      {"navier_stokes", "{\"burn_in\": -1}", "a number from 0"},
      {"navier_stokes_aroma", "{\"duration\": 1e300}", "`duration` must be at most"},
      {"wave", "{\"dimensions\": 1}", "2 or 3"},
      {"wave", "{\"points\": 21}", "from 22"},
      {"wave", "{\"frames\": 30}", "must divide 200"},
      {"cone", "{\"mach\": [10, 8]}", "[least, most]"},
      {"cone", "{\"mach\": 0.5}", "above 1"},
      {"cone", "{\"cells\": 100}", "two sizes"},
      {"cone", "{\"points\": 1}", "at least 2"},
      {"cone", "{\"fill\": 1e39}", "float32"},
      {"cone_by_mach", "{\"frames\": 3}", "no argument `frames`"},
      {"transport", "{\"points\": [9, 5]}", "[least, most]"},
      {"transport", "{\"points\": 2147483647, \"channels\": 2}", "a frame may hold at most"},
      {"transport", "{\"vary_speed\": 1}", "true or false"},
      {"transport", "{\"speed\": 1e39}", "`speed` must be at most"},
      {"noise", "{\"grid\": [100000, 100000]}", "a frame may hold at most"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    GError *error = NULL;
    assert_null(try_generate(cases[i][0], cases[i][1], 1, &error));
    assert_error_says(&error, cases[i][2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(noise_is_standard_normal),
      cmocka_unit_test(threads_do_not_change_the_data),
      cmocka_unit_test(a_file_holds_what_memory_would),
      cmocka_unit_test(transport_follows_its_equation),
      cmocka_unit_test(transport_is_of_order_one_and_does_not_persist),
      cmocka_unit_test(transport_scatters_points_for_each_trajectory),
      cmocka_unit_test(bad_requests_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
