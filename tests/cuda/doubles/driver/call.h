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

// Only the first refusal of a call counts.
G_GNUC_PRINTF(3, 4) void refuse(Call *call, CUresult status, const char *format, ...);

// Whether this demand and all the earlier ones of the call are met. The rest are the arguments of `refuse`.
#define demand(call, met, ...) ((met) ? (call)->status == CUDA_SUCCESS : (refuse(call, __VA_ARGS__), false))

G_GNUC_PRINTF(1, 2) void complain(const char *format, ...);

extern DoubleCounts counts;
