// Generating data sets, and the statistics by which they are compared with the papers'.
#pragma once

#include "runtime/data/hdf5_file.h"
#include "tests/support/test.h"
#include "tools/generators/generators.h"

// `arguments` is a JSON object. The cache is not used.
Dataset *try_generate(const char *name, const char *arguments, int threads, GError **error);
Dataset *generate_well(const char *name, const char *arguments, int threads);

// With the generator's own split.
Dataset *generate_header(const char *name, const char *arguments, Split *split);

// Skips the test if there is no reference material.
Hdf5Id open_golden(const char *name);

// A data set of a golden, for the caller to free.
double *read_golden(Hdf5Id golden, const char *name);

double relative_error(const float *got, const double *wanted, int64_t count);

void assert_within(const char *what, double got, double wanted, double share);

double frame_rms(const Dataset *dataset, int64_t frame);

double persistence_relative_l2(const Dataset *dataset);

// The mean squared error of taking frame `start` for the frames from `first` to before `end`.
double persistence_mse(const Dataset *dataset, int64_t start, int64_t first, int64_t end);
