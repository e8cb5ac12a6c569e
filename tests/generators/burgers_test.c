#include "tests/support/generated.h"
#include "tools/generators/burgers_solver.h"
#include "tools/generators/forced_burgers_solver.h"

#include <hdf5_hl.h>
#include <math.h>

enum { GOLDEN_FRAMES = 4, MOST_POINTS = 256 };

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
  g_auto(Hdf5Id) file = open_golden(name);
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
  assert_golden("burgers_viscous", (BurgersProblem){0.01, 1, 128, 200}, 1e-5);
  assert_golden("burgers_shock", (BurgersProblem){0.001, 2, 256, 200}, 1e-2);
}

// Within 10 %, which is about three standard errors for so few trajectories.
static void assert_statistics(const char *arguments, double first, double last, double persistence) {
  g_autoptr(Dataset) dataset = generate_well("burgers", arguments, 2);

  assert_float_equal(frame_rms(dataset, 0) / first, 1, 0.1);
  assert_float_equal(persistence_relative_l2(dataset) / persistence, 1, 0.1);
  if (last)
    assert_float_equal(frame_rms(dataset, 200) / last, 1, 0.1);
}

static void burgers_has_the_statistics_of_the_original_sets(G_GNUC_UNUSED void **state) {
  assert_statistics("{\"trajectories\": 200}", 0.274, 0.133, 0.67);
  assert_statistics("{\"trajectories\": 200, \"spectrum\": \"paper\"}", 0.594, 0, 1.01);
  assert_statistics("{\"trajectories\": 150, \"nu\": 0.001}", 0.274, 0.173, 0.61);
  assert_statistics("{\"trajectories\": 60, \"nu\": 0.001, \"duration\": 2}", 0.274, 0.107, 0.90);
}

static void only_the_seed_changes_the_data(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) one = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3}", 1);
  g_autoptr(Dataset) many = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3}", 3);
  g_autoptr(Dataset) other = generate_well("burgers", "{\"trajectories\": 7, \"frames\": 3, \"seed\": 1}", 1);
  assert_memory_equal(one->values, many->values, sizeof(float[7][4][128]));
  assert_true(one->values[0] != other->values[0] && one->values[0] != *dataset_frame(one, 1, 0));
  assert_true(one->times[3] == 1 && one->coordinates[0][64] == 0.5);
}

// ---- Forced Burgers

static void the_forced_solver_matches_the_golden(G_GNUC_UNUSED void **state) {
  enum { FRAMES = 6 };
  g_auto(Hdf5Id) file = open_golden("burgers_forced");
  const char *names[] = {"A", "omega", "phi", "l"};
  double columns[4][FORCING_TERMS] = {0}, fields[FRAMES][FORCED_BURGERS_POINTS] = {0};
  int numbers[FRAMES] = {0};
  for (int i = 0; i < 4; i++)
    assert_true(H5LTget_attribute_double(file, "/", names[i], columns[i]) >= 0);
  assert_true(H5LTread_dataset_int(file, "frame", numbers) >= 0 &&
              H5LTread_dataset_double(file, "u_coarse", (double *)fields) >= 0);
  ForcingTerm forcing[FORCING_TERMS];
  for (int j = 0; j < FORCING_TERMS; j++)
    forcing[j] = (ForcingTerm){columns[0][j], columns[1][j], columns[2][j], (int)columns[3][j]};
  g_autofree float *frames = g_new(float, 250 * FORCED_BURGERS_POINTS);
  forced_burgers_solve(forcing, 250, frames);
  for (int i = 0; i < FRAMES; i++) {
    double error =
        relative_error(frames + numbers[i] * FORCED_BURGERS_POINTS, fields[i], FORCED_BURGERS_POINTS);
    print_message("forced Burgers at frame %d: %.1e\n", numbers[i], error);
    assert_true(error < 1e-3);
  }
}

// The original figures are from 128 trajectories too. Mean squares scatter twice as much as their roots.
// That sample was a strong one: the first frame's expected RMS is √(5/24) = 0.456.
static void forced_burgers_has_the_statistics_of_the_original_set(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("forced_burgers", "{\"trajectories\": 128}", 2);
  assert_float_equal(frame_rms(dataset, 0) / 0.50, 1, 0.1);
  assert_float_equal(frame_rms(dataset, 249) / 1.47, 1, 0.1);
  double in_time = 0, out_time = 0;
  for (int start = 0; start < 250; start += 25) {
    in_time += persistence_mse(dataset, start, start, start + 20) / 10;
    out_time += persistence_mse(dataset, start, start + 20, start + 25) / 10;
  }
  assert_float_equal(in_time / 0.0126, 1, 0.2);
  assert_float_equal(out_time / 0.047, 1, 0.2);
  assert_float_equal(persistence_mse(dataset, 50, 50, 250) / 0.50, 1, 0.2);
}

// Five terms, each with E[A²] = 1/12 and E[sin²] = 1/2. The standard error is 0.7 %.
static void forced_burgers_starts_as_strong_as_its_formula(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("forced_burgers", "{\"frames\": 1}", 2);
  assert_within("first RMS", frame_rms(dataset, 0), sqrt(5.0 / 24), 0.02);
}

static void forced_burgers_has_the_counts_of_the_original_set(G_GNUC_UNUSED void **state) {
  Split split;
  g_autoptr(Dataset) header = generate_header("forced_burgers", "{}", &split);
  assert_true(split.training.trajectories == 2048 && split.test.trajectories == 128 && header->frames == 250);
  assert_true(fabs(header->times[249] - 4) < 1e-12 && header->coordinates[0][99] == 198.0 / 199);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_solver_follows_an_exact_solution),
      cmocka_unit_test(the_solver_matches_the_goldens),
      cmocka_unit_test(burgers_has_the_statistics_of_the_original_sets),
      cmocka_unit_test(only_the_seed_changes_the_data),
      cmocka_unit_test(the_forced_solver_matches_the_golden),
      cmocka_unit_test(forced_burgers_has_the_statistics_of_the_original_set),
      cmocka_unit_test(forced_burgers_starts_as_strong_as_its_formula),
      cmocka_unit_test(forced_burgers_has_the_counts_of_the_original_set),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
