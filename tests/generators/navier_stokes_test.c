#include "tests/support/generated.h"
#include "tools/generators/navier_stokes_solver.h"

#include <hdf5_hl.h>
#include <math.h>

enum { POINTS = 64, SIZE = POINTS * POINTS };

static float *solve_from(Hdf5Id golden, const char *start, FlowProblem problem) {
  float *frames = g_new(float, (problem.frames + 1) * SIZE);
  assert_true(H5LTread_dataset_float(golden, start, frames) >= 0);
  assert_true(navier_stokes_solve(&problem, frames));
  return frames;
}

static void assert_golden(const char *name, FlowProblem problem, const double *tolerances, int count) {
  g_auto(Hdf5Id) golden = open_golden(name);
  g_autofree double *times = read_golden(golden, "t"), *fields = read_golden(golden, "u");
  g_autofree float *frames = solve_from(golden, "u0", problem);
  for (int i = 0; i < count; i++) {
    long frame = lround(times[i] / problem.duration * (double)problem.frames);
    double error = relative_error(frames + frame * SIZE, fields + i * SIZE, SIZE);
    print_message("%s at t = %g: %.1e\n", name, times[i], error);
    assert_true(error < tolerances[i]);
  }
}

static void the_solver_matches_the_goldens(G_GNUC_UNUSED void **state) {
  assert_golden("ns_laminar", (FlowProblem){1e-3, 0, 39, POINTS, 39},
                (double[]){1e-3, 1e-3, 1e-2, 1e-2, 1e-2}, 5);
  assert_golden("ns_turbulent", (FlowProblem){1e-5, 0, 10, POINTS, 100}, (double[]){1e-2, 1e-2, 1e-2, 1e-2},
                4);
}

static void the_burn_in_leads_to_the_first_frame_of_the_golden(G_GNUC_UNUSED void **state) {
  g_auto(Hdf5Id) golden = open_golden("ns_laminar");
  g_autofree double *first = read_golden(golden, "u0");
  g_autofree float *frames = solve_from(golden, "u_draw", (FlowProblem){1e-3, 28.5, 0.01, POINTS, 1});
  assert_true(relative_error(frames, first, SIZE) < 1e-3);
}

// From rest the flow runs along the stripes of the forcing, and so carries nothing across them.
static void a_flow_from_rest_follows_its_exact_solution(G_GNUC_UNUSED void **state) {
  enum { FEW = 6 };
  float frames[2][FEW * FEW] = {0};
  double exact[FEW * FEW], rate = 0.05 * 8 * G_PI * G_PI;
  assert_true(navier_stokes_solve(&(FlowProblem){0.05, 0, 0.6, FEW, 1}, (float *)frames));
  for (int x = 0; x < FEW; x++)
    for (int y = 0; y < FEW; y++) {
      double angle = 2 * G_PI * (x + y) / FEW;
      exact[x * FEW + y] = 0.1 * (sin(angle) + cos(angle)) * (1 - exp(-rate * 0.6)) / rate;
    }
  assert_true(relative_error(frames[1], exact, FEW * FEW) < 1e-6);
}

static void a_flow_that_is_not_finite_is_rejected(G_GNUC_UNUSED void **state) {
  float frames[2][8 * 8] = {{INFINITY}};
  assert_false(navier_stokes_solve(&(FlowProblem){1e-3, 0, 1, 8, 1}, (float *)frames));
}

// The standard error is 1.5 %.
static void the_first_fields_have_the_strength_of_the_original(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well(
      "navier_stokes", "{\"points\": 16, \"frames\": 1, \"duration\": 0.01, \"trajectories\": 200}", 2);
  assert_within("first RMS", frame_rms(dataset, 0), 0.185, 0.05);
}

// The largest eddies decide these figures, so a coarser grid serves. The originals are from eight runs too.
#define FEW_COARSE_RUNS "\"points\": 24, \"trajectories\": 8"

static void the_sets_of_ditto_have_the_statistics_of_the_originals(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) laminar = generate_well("navier_stokes", "{" FEW_COARSE_RUNS "}", 2);
  assert_within("Re 20, last RMS", frame_rms(laminar, 200), 0.92, 0.15);
  assert_within("Re 20, persistence", persistence_relative_l2(laminar), 1.04, 0.15);
  g_autoptr(Dataset) turbulent = generate_well("navier_stokes", "{\"nu\": 1e-5, " FEW_COARSE_RUNS "}", 2);
  assert_within("Re 2000, last RMS", frame_rms(turbulent, 200), 1.81, 0.15);
  assert_within("Re 2000, persistence", persistence_relative_l2(turbulent), 1.03, 0.15);
  assert_true(laminar->times[200] == 50 && turbulent->times[200] == 20);
}

static void the_set_of_aroma_has_the_statistics_of_the_original(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("navier_stokes_aroma", "{" FEW_COARSE_RUNS "}", 2);
  assert_within("first RMS", frame_rms(dataset, 0), 1.03, 0.15);
  assert_within("last RMS", frame_rms(dataset, 39), 0.90, 0.15);
  assert_within("In-t", persistence_mse(dataset, 0, 0, 20), 0.76, 0.15);
  assert_within("Out-t", persistence_mse(dataset, 0, 20, 40), 0.63, 0.15);
  double one_step = 0;
  for (int frame = 0; frame < 39; frame++)
    one_step += persistence_mse(dataset, frame, frame + 1, frame + 2) / 39;
  assert_within("one step", one_step, 0.039, 0.15);
}

static void the_set_of_aroma_has_the_counts_of_the_original(G_GNUC_UNUSED void **state) {
  Split split;
  g_autoptr(Dataset) header = generate_header("navier_stokes_aroma", "{}", &split);
  assert_true(split.training.trajectories == 256 && split.test.trajectories == 16 && header->frames == 40);
  assert_true(header->times[39] == 39 && header->coordinates[1][63] == 252.0 / 255);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_solver_matches_the_goldens),
      cmocka_unit_test(the_burn_in_leads_to_the_first_frame_of_the_golden),
      cmocka_unit_test(a_flow_from_rest_follows_its_exact_solution),
      cmocka_unit_test(a_flow_that_is_not_finite_is_rejected),
      cmocka_unit_test(the_first_fields_have_the_strength_of_the_original),
      cmocka_unit_test(the_sets_of_ditto_have_the_statistics_of_the_originals),
      cmocka_unit_test(the_set_of_aroma_has_the_statistics_of_the_original),
      cmocka_unit_test(the_set_of_aroma_has_the_counts_of_the_original),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
