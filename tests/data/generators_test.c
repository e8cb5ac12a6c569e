#include "tools/generators/generators.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/data/statistics.h"
#include "runtime/files/json.h"

#include "tests/support/test.h"
#include "tools/generators/burgers_solver.h"
#include "tools/generators/forced_burgers_solver.h"

#include <complex.h>
#include <hdf5_hl.h>
#include <math.h>

enum { GOLDEN_FRAMES = 4, MOST_POINTS = 256 };

static Dataset *generate_as(Generation generation, const char *name, const char *arguments, GError **error) {
  g_autoptr(JsonValue) positional = json_pack("[s]", name), named = json_loads(arguments, 0, NULL);
  Request request = {.function = "generate", .positional = positional, .named = named, .place = "test"};
  generation.request = &request;
  return generate(&generation, error);
}

static Dataset *try_generate(const char *name, const char *arguments, int threads, GError **error) {
  Protocol protocol = DEFAULT_PROTOCOL;
  return generate_as((Generation){NULL, DATA_VALUES, threads, &protocol}, name, arguments, error);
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

static double persistence_relative_l2(const Dataset *dataset) {
  int64_t size = frame_size(dataset->facts);
  double mean = 0;
  for (int64_t n = 0; n < dataset->trajectories; n++) {
    const float *values = dataset_frame(dataset, n, 0);
    double errors = 0, squares = 0;
    for (int64_t i = size; i < dataset->frames * size; i++) {
      errors += pow((double)values[i] - values[i % size], 2);
      squares += pow(values[i], 2);
    }
    mean += sqrt(errors / squares) / (double)dataset->trajectories;
  }
  return mean;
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

// ---- Forced Burgers

static void the_forced_solver_matches_the_golden(G_GNUC_UNUSED void **state) {
  enum { FRAMES = 6 };
  g_autofree char *path = reference_path("golden/pde_burgers_forced.h5");
  g_auto(Hdf5Id) file = hdf5_open(path, NULL);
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

// The mean squared error of taking frame `start` for the frames from `first` to before `end`.
static double persistence_mse(const Dataset *dataset, int64_t start, int64_t first, int64_t end) {
  double sum = 0;
  int64_t size = frame_size(dataset->facts);
  for (int64_t trajectory = 0; trajectory < dataset->trajectories; trajectory++)
    for (int64_t i = first * size; i < end * size; i++)
      sum += pow(
          dataset_frame(dataset, trajectory, 0)[i] - dataset_frame(dataset, trajectory, start)[i % size], 2);
  return sum / (double)(dataset->trajectories * (end - first) * size);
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

static void forced_burgers_has_the_counts_of_the_original_set(G_GNUC_UNUSED void **state) {
  Protocol protocol = DEFAULT_PROTOCOL;
  g_autoptr(Dataset) header =
      generate_as((Generation){.extent = DATA_HEADER, .protocol = &protocol}, "forced_burgers", "{}", NULL);
  Split split;
  assert_true(split_dataset(header, &protocol, &split, NULL));
  assert_true(split.training.trajectories == 2048 && split.test.trajectories == 128 && header->frames == 250);
  assert_true(fabs(header->times[249] - 4) < 1e-12 && header->coordinates[0][99] == 198.0 / 199);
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
  g_autoptr(Dataset) header = generate_as((Generation){.extent = DATA_HEADER}, "transport", arguments, NULL);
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
      cmocka_unit_test(the_solver_follows_an_exact_solution),
      cmocka_unit_test(the_solver_matches_the_goldens),
      cmocka_unit_test(burgers_has_the_statistics_of_the_original_sets),
      cmocka_unit_test(only_the_seed_changes_the_data),
      cmocka_unit_test(noise_is_standard_normal),
      cmocka_unit_test(the_forced_solver_matches_the_golden),
      cmocka_unit_test(forced_burgers_has_the_statistics_of_the_original_set),
      cmocka_unit_test(forced_burgers_has_the_counts_of_the_original_set),
      cmocka_unit_test(transport_follows_its_equation),
      cmocka_unit_test(transport_is_of_order_one_and_does_not_persist),
      cmocka_unit_test(transport_scatters_points_for_each_trajectory),
      cmocka_unit_test(bad_requests_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
