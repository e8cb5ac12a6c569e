#include "tests/support/generated.h"
#include "tools/generators/wave_solver.h"

#include <hdf5_hl.h>
#include <math.h>

static void assert_golden(const char *name, WaveProblem problem, int count) {
  g_auto(Hdf5Id) golden = open_golden(name);
  g_autofree double *first = read_golden(golden, "u0"), *fields = read_golden(golden, "u");
  g_autofree double *updates = read_golden(golden, "updates");
  int centre[MAX_SPACE_AXES] = {0};
  assert_true(H5LTget_attribute_int(golden, "/", "centre", centre) >= 0);
  int64_t size = lround(pow((double)problem.points, (double)problem.dimensions));
  g_autofree float *frames = g_new(float, (problem.frames + 1) * size);
  wave_solve(&problem, centre, frames);
  assert_true(relative_error(frames, first, size) < 1e-5);
  for (int i = 0; i < count; i++) {
    long frame = lround(updates[i] / 2000 * (double)problem.frames);
    double error = relative_error(frames + frame * size, fields + i * size, size);
    print_message("%s after %g updates: %.1e\n", name, updates[i], error);
    assert_true(error < 1e-5);
  }
}

static void the_solver_matches_the_goldens(G_GNUC_UNUSED void **state) {
  assert_golden("wave_2d", (WaveProblem){2, 64, 200}, 4);
  assert_golden("wave_3d", (WaveProblem){3, 32, 4}, 2);
}

static void the_square_has_the_statistics_of_the_original_set(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well("wave", "{\"trajectories\": 8, \"frames\": 50}", 2);
  assert_within("first RMS", frame_rms(dataset, 0), 0.0619, 0.002);
  assert_within("last RMS", frame_rms(dataset, 50), 0.040, 0.15);
  assert_within("persistence", persistence_relative_l2(dataset), 1.95, 0.15);
  assert_true(dataset->times[50] == 2 && fabs(dataset->coordinates[1][63] - G_PI) < 1e-15);
}

// The original figures are from six runs, and fit pulses in the fast half of the cube, y < π/2. In the slow
// half, persistence falls as far as 1.
static void the_cube_has_the_statistics_of_the_original_runs(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) header = generate_header("wave", "{\"dimensions\": 3, \"frames\": 20}", &(Split){0});
  g_autoptr(Dataset) dataset = dataset_create("cube", 1, header->frames, header->facts, DATA_VALUES, NULL);
  wave_solve(&(WaveProblem){3, header->facts.grid.size[2], 20}, (int[]){13, 13, 13}, dataset->values);
  assert_within("first RMS", frame_rms(dataset, 0), 0.0436, 0.002);
  assert_within("last RMS", frame_rms(dataset, 20), 0.017, 0.15);
  assert_within("persistence", persistence_relative_l2(dataset), 2.25, 0.15);
}

static void pulses_lie_on_the_nodes_from_10_to_12_before_the_count(G_GNUC_UNUSED void **state) {
  enum { POINTS = 23 };
  g_autoptr(Dataset) dataset =
      generate_well("wave", "{\"points\": 23, \"frames\": 1, \"trajectories\": 16}", 2);
  int pulses[POINTS * POINTS] = {0};
  for (int n = 0; n < 16; n++)
    for (int i = 0; i < POINTS * POINTS; i++)
      pulses[i] += dataset_frame(dataset, n, 0)[i] == 1;
  const int *corner = &pulses[10 * POINTS + 10];
  assert_int_equal(corner[0] + corner[1] + corner[POINTS] + corner[POINTS + 1], 16);
  assert_true(corner[0] && corner[1] && corner[POINTS] && corner[POINTS + 1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_solver_matches_the_goldens),
      cmocka_unit_test(the_square_has_the_statistics_of_the_original_set),
      cmocka_unit_test(the_cube_has_the_statistics_of_the_original_runs),
      cmocka_unit_test(pulses_lie_on_the_nodes_from_10_to_12_before_the_count),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
