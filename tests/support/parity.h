// Comparisons of tensor files, and of the library's models with the code of their authors.
#pragma once

#include "runtime/files/safetensors.h"
#include "tests/support/test.h"

// Runs the nsmc that was built with this test in `folder`. It must succeed, and draw no report from the
// doubles of the GPU.
G_GNUC_PRINTF(2, 3) void run_nsmc(const char *folder, const char *format, ...);

TensorSet *read_tensors(const char *folder, const char *name);

// The relative L2 error of the worst tensor with that prefix. Some gradients are zero in exact arithmetic, so
// none is taken to be smaller than a thousandth of all of them together.
double worst_error(const TensorSet *wanted, const TensorSet *got, const char *prefix);

// Calls each tests/parity/STEM.nsm that has a golden/STEM.safetensors among the reference material, with -D
// for the metadata that it has constants for, and compares outputs and gradients. `folder` is for scratch.
// NSM_TEST_MODELS, a pattern such as "ditto_*", narrows the files.
void assert_parity(const char *folder, const char *device);
