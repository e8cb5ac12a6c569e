#include "runtime/data/ticks.h"

#include <inttypes.h>
#include <string.h>

static bool check_monotonic(const char *name, const double *ticks, int64_t length, Axis axis,
                            GError **error) {
  bool falls = axis != AXIS_TIME && length > 1 && ticks[1] < ticks[0];
  for (int64_t i = 1; i < length; i++)
    if (falls ? ticks[i] >= ticks[i - 1] : ticks[i] <= ticks[i - 1])
      return fail_with(error, "`%s` must %s, but %s[%" PRId64 "] = %.9g follows %s[%" PRId64 "] = %.9g", name,
                       falls ? "decrease" : "increase", name, i, ticks[i], name, i - 1, ticks[i - 1]);
  return true;
}

static int64_t vector_length(Shape ticks) {
  return ticks.rank == 2 && ticks.size[1] > 1 ? ticks.size[1] : shape_count(ticks);
}

bool ticks_fit(Shape ticks, Slice slice) {
  return ticks.rank <= 2 && shape_count(ticks) > 0 &&
         (vector_length(ticks) == slice.count || vector_length(ticks) == slice.length ||
          (slice.length == 1 && ticks.rank == 2 && ticks.size[1] == 1));
}

static bool take_slice(const char *name, const double *ticks, int64_t length, Axis axis, Slice slice,
                       double *out, GError **error) {
  for (int64_t i = 0; i < slice.count; i++)
    out[i] = ticks[length == slice.count ? i : slice.start + i * slice.step];
  return check_monotonic(name, ticks, length, axis, error);
}

bool ticks_read(const Quantity *ticks, Axis axis, Slice slice, double *out, GError **error) {
  const char *name = ticks->name;
  g_autofree double *values = quantity_read_whole(ticks, error);
  if (!values)
    return false;
  int64_t length = MIN(vector_length(ticks->shape), slice.length);
  for (int64_t i = length; i < shape_count(ticks->shape); i++)
    if (values[i] != values[i % length])
      return fail_with(error, "`%s` differs between trajectories 0 and %" PRId64 ", at index %" PRId64, name,
                       i / length, i % length);
  return take_slice(name, values, length, axis, slice, out, error);
}

bool mesh_ticks_read(const Quantity *ticks, int place, Axis axis, Slice slice, double *out, GError **error) {
  g_autofree double *values = quantity_read_whole(ticks, error);
  if (!values)
    return false;
  int64_t length = ticks->shape.size[place], stride = 1;
  for (int inner = place + 1; inner < ticks->shape.rank; inner++)
    stride *= ticks->shape.size[inner];
  for (int64_t i = 0; i < shape_count(ticks->shape); i++)
    if (values[i] != values[i / stride % length * stride])
      return fail_with(error,
                       "`%s` has a value for each point of the grid, and varies along another axis than %s",
                       ticks->name, axis_letter(axis));
  for (int64_t i = 0; i < length; i++)
    values[i] = values[i * stride];
  return take_slice(ticks->name, values, length, axis, slice, out, error);
}

bool is_time_span(const char *name) {
  const char *dots = strstr(name, "..");
  return dots && dots < find_subscript(name);
}

bool time_span_read(const Container *file, const char *name, Slice slice, double *out, GError **error) {
  g_auto(GStrv) names = g_strsplit(name, "..", 2);
  double ends[2];
  for (int i = 0; i < 2; i++) {
    g_autoptr(Quantity) end = quantity_open(file, names[i], error);
    if (end && shape_count(end->shape) != 1)
      return fail_with(error, "`%s` must be one number, since the times are `%s`", names[i], name);
    g_autofree double *value = end ? quantity_read_whole(end, error) : NULL;
    if (!value)
      return false;
    ends[i] = *value;
  }
  double step = (ends[1] - ends[0]) / (double)MAX(slice.length - 1, 1);
  for (int64_t i = 0; i < slice.count; i++)
    out[i] = ends[0] + step * (double)(slice.start + i * slice.step);
  return check_monotonic(name, out, slice.count, AXIS_TIME, error);
}
