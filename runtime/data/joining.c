#include "runtime/data/joining.h"

#include "runtime/data/calendar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Joining joining_begin(const Dataset *first, Axis axis, bool has_times) {
  GArray *times = g_array_append_vals(g_array_new(false, false, sizeof(double)), first->times, first->frames);
  return (Joining){first, axis, has_times, first->facts, first->trajectories, times};
}

void joining_clear(Joining *joining) {
  g_clear_pointer(&joining->times, g_array_unref);
}

static bool check_count(const Joining *joining, const Dataset *next, int64_t own, int64_t wanted,
                        const char *what, GError **error) {
  return own == wanted || fail_with(error, "%s has %" PRId64 " %s, but %s has %" PRId64, next->name, own,
                                    what, joining->first->name, wanted);
}

// Where two vectors first differ by more than a share of their step; or `count`.
static int64_t first_difference(const double *own, const double *wanted, int64_t count) {
  double tolerance = TIME_TOLERANCE * (wanted[count - 1] - wanted[0]) / (double)count;
  int64_t i = 0;
  while (i < count && fabs(own[i] - wanted[i]) <= tolerance)
    i++;
  return i;
}

static bool check_ticks(const Joining *joining, const Dataset *next, Axis axis, GError **error) {
  const Dataset *first = joining->first;
  bool is_time = axis == AXIS_TIME;
  const double *own = is_time ? next->times : next->coordinates[axis - AXIS_X];
  const double *wanted = is_time ? first->times : first->coordinates[axis - AXIS_X];
  int64_t count = is_time ? first->frames : first->facts.grid.size[axis - AXIS_X];
  g_autofree char *what =
      is_time ? g_strdup("frames") : g_strconcat("points along ", axis_letter(axis), NULL);
  if (!check_count(joining, next, is_time ? next->frames : next->facts.grid.size[axis - AXIS_X], count, what,
                   error))
    return false;
  int64_t i = first_difference(own, wanted, count);
  return i == count ||
         fail_with(error,
                   "%s has %s[%" PRId64 "] = %.9g, but %s has %.9g; all trajectories must share their %s",
                   next->name, axis_letter(axis), i, own[i], first->name, wanted[i],
                   is_time ? "times, unless `time` is none" : "grid, unless `coordinates` is none");
}

static bool join_space(Joining *joining, const Dataset *next, GError **error) {
  DataFacts own = next->facts, *facts = &joining->facts;
  if (!check_count(joining, next, own.channels, facts->channels, "channels", error) ||
      !check_count(joining, next, own.statics, facts->statics, "static channels", error) ||
      !check_count(joining, next, own.parameters, facts->parameters, "parameters", error) ||
      !check_count(joining, next, space_dimensions(own), space_dimensions(*facts), "dimensions", error))
    return false;
  for (int i = 0; own.points == POINTS_GRID && i < own.grid.rank; i++)
    if (!check_ticks(joining, next, AXIS_X + i, error))
      return false;
  facts->grid.size[0] = MAX(facts->grid.size[0], own.grid.size[0]);
  if (own.points == POINTS_OWN || (own.points == POINTS_SHARED && joining->axis == AXIS_TRAJECTORY))
    facts->points = POINTS_OWN;
  return true;
}

static bool join_frames(Joining *joining, Dataset *next, GError **error) {
  const char *units = joining->first->time_units, *calendar = joining->first->calendar;
  if (!calendars_agree(next->calendar, calendar))
    return fail_with(error, "%s has the calendar \"%s\", but %s has \"%s\"", next->name,
                     next->calendar ? next->calendar : "standard", joining->first->name,
                     calendar ? calendar : "standard");
  if (g_strcmp0(next->time_units, units) != 0 &&
      !convert_times(next->times, next->frames, next->time_units, units, calendar))
    return fail_with(error, "%s has its times in \"%s\", but %s in \"%s\"", next->name,
                     next->time_units ? next->time_units : "", joining->first->name, units ? units : "");
  for (int64_t frame = 0; !joining->has_times && frame < next->frames; frame++)
    next->times[frame] += joining->times->len;
  double last = g_array_index(joining->times, double, joining->times->len - 1);
  if (next->times[0] <= last)
    return fail_with(error,
                     "%s: the times must increase, but its first, %.9g, follows %.9g in the file before it. "
                     "If the files hold trajectories, begin `axes` or --axes with n",
                     next->name, next->times[0], last);
  g_array_append_vals(joining->times, next->times, next->frames);
  return check_count(joining, next, next->trajectories, joining->trajectories, "trajectories", error);
}

bool joining_add(Joining *joining, Dataset *next, GError **error) {
  if (!join_space(joining, next, error))
    return false;
  if (joining->axis == AXIS_TIME)
    return join_frames(joining, next, error);
  joining->trajectories += next->trajectories;
  return check_ticks(joining, next, AXIS_TIME, error);
}

Dataset *joining_header(const Joining *joining, const char *name, GError **error) {
  Dataset *header =
      dataset_create(name, joining->trajectories, joining->times->len, joining->facts, DATA_HEADER, error);
  if (!header)
    return NULL;
  memcpy(header->times, joining->times->data, header->frames * sizeof(double));
  dataset_copy_time_units(header, joining->first);
  dataset_copy_grid(header, joining->first);
  return header;
}
