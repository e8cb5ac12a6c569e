// A call into the doubles, and how it is refused. Every refusal is explained on the standard error, because a
// status alone would leave the reader of a failed test guessing.
#pragma once

#include "tests/cuda/doubles/counts.h"

#include <glib.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

// It holds the one lock that guards all the state of the doubles.
typedef struct {
  const char *function;
  CUresult status; // of the first demand that was not met
} Call;

Call call_begin(const char *function);
void call_end(Call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_end)

// Whether this demand and all the earlier ones of the call are met.
G_GNUC_PRINTF(4, 5) bool demand(Call *call, bool met, CUresult status, const char *format, ...);
G_GNUC_PRINTF(1, 2) void complain(const char *format, ...);

extern DoubleCounts counts;
