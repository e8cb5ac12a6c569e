#include "tests/support/generated.h"
#include "tools/generators/cone_solver.h"

#include <math.h>

static const double DEGREE = G_PI / 180;

// Where the density, coming down from the free stream, is first half way to that behind the shock.
static double shock_height(const ConeFlow *flow, double x, double density_ratio) {
  double y = x;
  while (y > 0 && cone_flow_at(flow, x, y).density < 1.4 * (1 + density_ratio) / 2)
    y -= 1e-5;
  return y;
}

// The first ramp is steady once the gas has passed along it.
static void assert_oblique_shock(double mach, double angle, double pressure_ratio, double density_ratio) {
  g_autoptr(Arena) arena = arena_create();
  ConeFlow *flow = cone_flow_create(arena, mach, 195, 96);
  assert_true(cone_flow_advance(flow, 0.1 / mach));
  double rise = shock_height(flow, 0.07, density_ratio) - shock_height(flow, 0.04, density_ratio);
  assert_within("angle", atan(rise / 0.03) / DEGREE, angle, 0.5 / angle);
  for (int centimetres = 4; centimetres <= 7; centimetres++) {
    double x = centimetres / 100.0, wall = cone_wall_height(x);
    Gas gas = cone_flow_at(flow, x, wall + (x * tan(angle * DEGREE) - wall) / 3);
    assert_within("pressure", gas.pressure, pressure_ratio, 0.05);
    assert_within("density", gas.density / 1.4, density_ratio, 0.05);
  }
}

// From the θ-β-M relation and the Rankine-Hugoniot conditions, for a ramp of 15°.
static void the_first_ramp_follows_oblique_shock_theory(G_GNUC_UNUSED void **state) {
  assert_oblique_shock(8, 20.86, 9.301, 3.713);
  assert_oblique_shock(10, 19.94, 13.404, 4.196);
}

// Coarser than the default, which changes these figures by under 4 %.
static void the_flow_has_the_statistics_of_the_trial(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) dataset = generate_well(
      "cone", "{\"mach\": 8, \"trajectories\": 1, \"cells\": [65, 48], \"points\": 64, \"frames\": 100}", 1);
  assert_within("persistence with the fill", persistence_relative_l2(dataset), 0.10, 0.05);
  int64_t size = frame_size(dataset->facts), fluid = 0;
  float peak = 0;
  for (int64_t i = 0; i < size; i++) {
    fluid += dataset->values[i] != -20;
    peak = MAX(peak, dataset_frame(dataset, 0, 100)[i]);
  }
  for (int64_t i = 0; i < dataset->frames * size; i++)
    dataset->values[i] = MAX(dataset->values[i], 0);
  assert_within("share of the fill", 1 - (double)fluid / (double)size, 0.71, 0.05);
  assert_within("peak", peak, 21, 0.05);
  assert_within("last RMS of the fluid", frame_rms(dataset, 100) * sqrt((double)size / (double)fluid), 4.4,
                0.05);
  assert_within("persistence of the fluid", persistence_relative_l2(dataset), 0.79, 0.05);
}

static void the_study_in_time_shuffles_even_mach_numbers(G_GNUC_UNUSED void **state) {
  Split split;
  g_autoptr(Dataset) header = generate_header("cone", "{}", &split);
  assert_true(split.training.trajectories == 48 && split.test.trajectories == 7 && header->frames == 201);
  bool seen[61] = {0};
  int distinct = 0, in_order = 0;
  for (int n = 0; n < 61; n++) {
    long place = lroundf((header->parameters[n] - 8) * 30);
    assert_in_range(place, 0, 60);
    distinct += !seen[place];
    seen[place] = true;
    in_order += place == n;
  }
  assert_true(distinct == 61 && in_order < 6);
}

static void the_study_by_mach_number_tests_between_its_training(G_GNUC_UNUSED void **state) {
  Split split;
  g_autoptr(Dataset) header = generate_header("cone_by_mach", "{}", &split);
  assert_true(split.training.trajectories == 21 && split.test.trajectories == 20 && header->frames == 2);
  for (int n = 0; n < 41; n++)
    assert_float_equal(header->parameters[n], (n < 21 ? 8 + 0.1 * n : 8.05 + 0.1 * (n - 21)), 1e-6);
}

#define TINY "\"points\": 12, \"cells\": [16, 8], \"fill\": 0"

static void the_study_by_mach_number_pairs_final_densities(G_GNUC_UNUSED void **state) {
  g_autoptr(Dataset) study = generate_well("cone_by_mach", "{\"trajectories\": 3, " TINY "}", 2);
  g_autoptr(Dataset) least =
      generate_well("cone", "{\"mach\": 8, \"trajectories\": 1, \"frames\": 1, " TINY "}", 1);
  g_autoptr(Dataset) middle =
      generate_well("cone", "{\"mach\": 9, \"trajectories\": 1, \"frames\": 1, " TINY "}", 1);
  assert_memory_equal(dataset_frame(study, 2, 0), dataset_frame(least, 0, 1), sizeof(float[12][12]));
  assert_memory_equal(dataset_frame(study, 2, 1), dataset_frame(middle, 0, 1), sizeof(float[12][12]));
  assert_true(study->values[11] == 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_first_ramp_follows_oblique_shock_theory),
      cmocka_unit_test(the_flow_has_the_statistics_of_the_trial),
      cmocka_unit_test(the_study_in_time_shuffles_even_mach_numbers),
      cmocka_unit_test(the_study_by_mach_number_tests_between_its_training),
      cmocka_unit_test(the_study_by_mach_number_pairs_final_densities),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
