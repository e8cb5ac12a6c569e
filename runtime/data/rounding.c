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

// Nearly every value is within the range so far and loses no more than an earlier one did, so the branches
// are predicted and nothing waits for a running maximum.
void rounding_add(Rounding *rounding, const double *values, int64_t count) {
  Rounding seen = *rounding;
  for (int64_t i = 0; i < count; i++) {
    double value = values[i];
    // Kernels flush subnormal numbers to zero.
    double error = fabs(value) < FLT_MIN ? fabs(value) : fabs((float)value - value);
    if (G_LIKELY(value >= seen.lowest && value <= seen.highest && error <= seen.worst_error) ||
        !isfinite(value))
      continue;
    seen = (Rounding){MIN(seen.lowest, value), MAX(seen.highest, value), MAX(seen.worst_error, error)};
  }
  *rounding = seen;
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
