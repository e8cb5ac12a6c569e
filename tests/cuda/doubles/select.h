// How a test program gets its GPU: from the doubles, or a real one if NSM_TEST_REAL_GPU is 1.
#pragma once

#include "tests/cuda/doubles/counts.h"

#include <stdbool.h>

enum { SKIPPED = 77 }; // the exit status

// Points the product, in this process and its children, at the doubles. False, having said why, if they were
// not built and no real GPU is asked for.
bool select_gpu(void);
// The same for a test of the doubles themselves, which takes them whatever is asked for. Both take
// them from the build folder, unless NSM_TEST_DOUBLES has the path of a copy.
bool select_doubles(void);
bool gpu_is_emulated(void);

// Sets NSM_DOUBLE_<name>, or with NULL restores the usual. A real GPU pays no heed.
void pretend(const char *name, const char *value);

// All zeros on a real GPU.
DoubleCounts double_counts(void);
