#include "tools/generators/generators.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/data/statistics.h"
#include "runtime/files/json.h"
#include "runtime/training/metrics.h"
#include "tests/support/test.h"
#include "tools/generators/burgers_solver.h"

#include <hdf5_hl.h>
#include <math.h>

enum { GOLDEN_FRAMES = 4, MOST_POINTS = 256 };

static Dataset *try_generate(const char *name, const char *arguments, int threads, GError **error) {
  g_autoptr(JsonValue) positional = json_pack("[s]", name), named = json_loads(arguments, 0, NULL);
  Request request = {.function = "generate", .positional = positional, .named = named, .place = "test"};
  return generate(&(Generation){&request, DATA_VALUES, threads, NULL}, error);
}

static Dataset *generate_well(const char *name, const char *arguments, int threads) {
  GError *error = NULL;
  Dataset *dataset = try_generate(name, arguments, threads, &error);
  assert_no_error(error);
  return dataset;
}

static double relative_error(const float *got, const double *wanted, int64_t count) {
  double errors = 0, squares = 0;
  for (int64_t i = 0; i < count; i++) {
    errors += pow(got[i] - wanted[i], 2);
    squares += pow(wanted[i], 2);
  }
  return sqrt(errors / squares);
}

// Cole and Hopf: u = -2ν (log φ)_x solves the equation if φ solves the heat equation.
static void exact_field(double viscosity, double time, int points, double *field) {
  double amplitude = 0.9 * exp(-4 * G_PI * G_PI * viscosity * time);
  for (int i = 0; i < points; i++) {
    double angle = 2 * G_PI * i / points;
    field[i] = 4 * G_PI * viscosity * amplitude * sin(angle) / (1 + amplitude * cos(angle));
  }
}

static void the_solver_follows_an_exact_solution(G_GNUC_UNUSED void **state) {
  enum { POINTS = 90 };
  double exact[POINTS];
  float frames[2][POINTS];
  exact_field(0.01, 0, POINTS, exact);
  for (int i = 0; i < POINTS; i++)
    frames[0][i] = (float)exact[i];
  assert_true(burgers_solve(&(BurgersProblem){0.01, 0.73, POINTS, 1}, (float *)frames));
  exact_field(0.01, 0.73, POINTS, exact);
  assert_true(relative_error(frames[1], exact, POINTS) < 1e-5);
}

static void assert_golden(const char *name, BurgersProblem problem, double tolerance) {
  g_autofree char *path = reference_path(name);
  g_auto(Hdf5Id) file = hdf5_open(path, NULL);
  g_autofree float *frames = g_new(float, (problem.frames + 1) * problem.points);
  double times[GOLDEN_FRAMES] = {0}, fields[GOLDEN_FRAMES * MOST_POINTS] = {0};
  assert_true(H5LTread_dataset_float(file, "u0", frames) >= 0 &&
              H5LTread_dataset_double(file, "t", times) >= 0 &&
              H5LTread_dataset_double(file, "u", fields) >= 0);
  assert_true(burgers_solve(&problem, frames));
  for (int i = 0; i < GOLDEN_FRAMES; i++) {
    long frame = lround(times[i] / problem.duration * (double)problem.frames);
    double error =
        relative_error(frames + frame * problem.points, fields + i * problem.points, problem.points);
    print_message("%s at t = %g: %.1e\n", name, times[i], error);
    assert_true(error < tolerance);
  }
}

static void the_solver_matches_the_goldens(G_GNUC_UNUSED void **state) {
  assert_golden("golden/pde_burgers_viscous.h5", (BurgersProblem){0.01, 1, 128, 200}, 1e-5);
  assert_golden("golden/pde_burgers_shock.h5", (BurgersProblem){0.001, 2, 256, 200}, 1e-2);
}

static double frame_rms(const Dataset *dataset, int64_t frame) {
  g_autofree ChannelStatistics *found =
      measure_channels(dataset, (DataPart){0, dataset->trajectories, frame, 1, 1, 0});
  return hypot(found->mean, found->deviation);
}

// Within 10 %, which is about three standard errors for so few trajectories.
static void assert_statistics(const char *arguments, double first, double last, double persistence) {
  g_autoptr(Dataset) dataset = generate_well("burgers", arguments, 2);
  Metrics metrics = measure_errors(dataset, dataset_whole(dataset), dataset);
  assert_float_equal(frame_rms(dataset, 0) / first, 1, 0.1);
  assert_float_equal(metrics.persistence.relative_l2 / persistence, 1, 0.1);
  if (last)
    assert_float_equal(frame_rms(dataset, 200) / last, 1, 0.1);
}

static void burgers_has_the_statistics_of_the_original_sets(G_GNUC_UNUSED void **state) {
  assert_statistics("{\"trajectories\": 200}", 0.274, 0.133, 0.67);
  assert_statistics("{\"trajectories\": 200, \"spectrum\": \"paper\"}", 0.594, 0, 1.01);
  assert_statistics("{\"trajectories\": 150, \"nu\": 0.001}", 0.274, 0.173, 0.61);
}

static void only_the_seed_changes_the_data(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) one = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3}", 1);
  g_autoptr(Dataset) many = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3}", 3);
  g_autoptr(Dataset) other = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3, \"seed\": 1}", 1);
  assert_memory_equal(one->values, many->values, sizeof(float[7][4][128]));
  assert_true(one->values[0] != other->values[0] && one->values[0] != *dataset_frame(one, 1, 0));
  assert_true(one->times[3] == 1 && one->coordinates[0][64] == 0.5);
}

static void noise_is_standard_normal(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("noise", "{\"grid\": [16, 20], \"channels\": 2}", 2);
  assert_true(shape_equal(batch_shape(dataset->facts, 1), SHAPE(1, 16, 20, 2)));
  g_autofree ChannelStatistics *found = measure_channels(dataset, dataset_whole(dataset));
  assert_true(fabs(found[1].mean) < 0.04 && fabs(found[1].deviation - 1) < 0.03);
}

static void bad_requests_are_refused(G_GNUC_UNUSED void **state) {
  const char *cases[][3] = {
      {"burger", "{}", "no generator \"burger\"; there are \"burgers\", "},
      {"burgers", "{\"points\": 33}", "must be even"},
      {"burgers", "{\"nu\": 0}", "above 0"},
      {"burgers", "{\"split\": [0.8, 0.3]}", "add up to 1"},
      {"burgers", "{\"nu\": 1e-6, \"points\": 32, \"duration\": 5, \"trajectories\": 4}", "blows up"},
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
      cmocka_unit_test(the_solver_follows_an_exact_solution),
      cmocka_unit_test(the_solver_matches_the_goldens),
      cmocka_unit_test(burgers_has_the_statistics_of_the_original_sets),
      cmocka_unit_test(only_the_seed_changes_the_data),
      cmocka_unit_test(noise_is_standard_normal),
      cmocka_unit_test(bad_requests_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
