#include "tests/support/generated.h"

#include "runtime/data/statistics.h"
#include "runtime/files/json.h"

#include <hdf5_hl.h>
#include <math.h>

static Dataset *generate_as(Generation generation, DataExtent extent, const char *name, const char *arguments,
                            GError **error) {
  g_autoptr(JsonValue) positional = json_pack("[s]", name), named = json_loads(arguments, 0, NULL);
  assert_non_null(named);
  Request request = {.function = "generate", .positional = positional, .named = named, .place = "test"};
  generation.request = &request;
  return generate(&generation, extent, error);
}

Dataset *try_generate(const char *name, const char *arguments, int threads, GError **error) {
  Protocol protocol = DEFAULT_PROTOCOL;
  return generate_as((Generation){.threads = threads, .protocol = &protocol}, DATA_VALUES, name, arguments,
                     error);
}

Dataset *generate_well(const char *name, const char *arguments, int threads) {
  GError *error = NULL;
  Dataset *dataset = try_generate(name, arguments, threads, &error);
  assert_no_error(error);
  return dataset;
}

Dataset *generate_header(const char *name, const char *arguments, Split *split) {
  GError *error = NULL;
  Protocol protocol = DEFAULT_PROTOCOL;
  Dataset *header = generate_as((Generation){.protocol = &protocol}, DATA_HEADER, name, arguments, &error);
  assert_no_error(error);
  assert_true(split_dataset(header, &protocol, split, NULL));
  return header;
}

Hdf5Id open_golden(const char *name) {
  char relative[64];
  g_snprintf(relative, sizeof relative, "golden/pde_%s.h5", name);
  g_autofree char *path = reference_path(relative);
  return hdf5_open(path, NULL);
}

double *read_golden(Hdf5Id golden, const char *name) {
  g_auto(Hdf5Id) array = H5Dopen2(golden, name, H5P_DEFAULT);
  g_auto(Hdf5Id) space = H5Dget_space(array);
  double *values = g_new0(double, H5Sget_simple_extent_npoints(space));
  assert_true(H5LTread_dataset_double(golden, name, values) >= 0);
  return values;
}

void assert_within(const char *what, double got, double wanted, double share) {
  print_message("%s: %.4g, beside %.4g\n", what, got, wanted);
  assert_true(fabs(got / wanted - 1) <= share);
}

double relative_error(const float *got, const double *wanted, int64_t count) {
  double errors = 0, squares = 0;
  for (int64_t i = 0; i < count; i++) {
    errors += pow(got[i] - wanted[i], 2);
    squares += pow(wanted[i], 2);
  }
  return sqrt(errors / squares);
}

double frame_rms(const Dataset *dataset, int64_t frame) {
  g_autofree ChannelStatistics *found =
      measure_channels(dataset, (DataPart){0, dataset->trajectories, frame, 1, 1, 0});
  return hypot(found->mean, found->deviation);
}

double persistence_relative_l2(const Dataset *dataset) {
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

double persistence_mse(const Dataset *dataset, int64_t start, int64_t first, int64_t end) {
  double sum = 0;
  int64_t size = frame_size(dataset->facts);
  for (int64_t trajectory = 0; trajectory < dataset->trajectories; trajectory++)
    for (int64_t i = first * size; i < end * size; i++)
      sum += pow(
          dataset_frame(dataset, trajectory, 0)[i] - dataset_frame(dataset, trajectory, start)[i % size], 2);
  return sum / (double)(dataset->trajectories * (end - first) * size);
}
