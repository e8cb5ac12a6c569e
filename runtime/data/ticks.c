#include "runtime/data/ticks.h"

#include <inttypes.h>
#include <string.h>

static bool check_monotonic(const char *name, const double *ticks, int64_t length, Axis axis,
                            GError **error) {
  bool falls = axis != AXIS_TIME && ticks[length - 1] < ticks[0];
  for (int64_t i = 1; i < length; i++)
    if (falls ? ticks[i] >= ticks[i - 1] : ticks[i] <= ticks[i - 1])
      return fail_with(error, "`%s` must %s, but %s[%" PRId64 "] = %.9g follows %s[%" PRId64 "] = %.9g", name,
                       falls ? "decrease" : "increase", name, i, ticks[i], name, i - 1, ticks[i - 1]);
  return true;
}

bool ticks_read(const Quantity *ticks, Axis axis, int64_t length, double *out, GError **error) {
  const char *name = ticks->name;
  g_autofree double *values = quantity_read_whole(ticks, error);
  if (!values)
    return false;
  for (int64_t i = length; i < shape_count(ticks->shape); i++)
    if (values[i] != values[i % length])
      return fail_with(error, "`%s` differs between trajectories 0 and %" PRId64 ", at index %" PRId64, name,
                       i / length, i % length);
  memcpy(out, values, length * sizeof *out);
  return check_monotonic(name, out, length, axis, error);
}
