#include "runtime/data/rounding.h"

#include <float.h>
#include <math.h>

// The share of a field's range that rounding may take.
static const double TOLERATED_ERROR = 0.01;
// A field that varies by less than this share of its size is a constant with a solver's rounding in it.
static const double SOLVER_NOISE = 1e-12;

Rounding rounding_begin(void) {
  return (Rounding){.lowest = INFINITY, .highest = -INFINITY};
}

void rounding_add(Rounding *rounding, const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (!isfinite(values[i]))
      continue;
    // Kernels flush subnormal numbers to zero.
    double kept = fabs(values[i]) < FLT_MIN ? 0 : (float)values[i];
    rounding->worst_error = MAX(rounding->worst_error, fabs(kept - values[i]));
    rounding->lowest = MIN(rounding->lowest, values[i]);
    rounding->highest = MAX(rounding->highest, values[i]);
  }
}

bool rounding_check(Rounding rounding, const char *field, GError **error) {
  double range = rounding.highest - rounding.lowest;
  double size = MAX(fabs(rounding.lowest), fabs(rounding.highest));
  if (range < 0 || rounding.worst_error <= TOLERATED_ERROR * range || range <= SOLVER_NOISE * size)
    return true;
  return fail_with(
      error,
      "`%s` lies between %.13g and %.13g, and float32 would lose the differences between its values; %s",
      field, rounding.lowest, rounding.highest,
      rounding.worst_error < FLT_MIN ? "store it in a smaller unit" : "store it without its offset");
}
