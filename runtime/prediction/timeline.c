#include "runtime/prediction/timeline.h"

#include "runtime/data/dataset.h"

#include <math.h>

enum { MOST_STATES = 1 << 24 };

// The duration is kept as float32.
static const double ROUNDING = 1e-5;

static int64_t add_state(Timeline *timeline, double time) {
  g_array_append_val(timeline->times, time);
  return timeline->times->len - 1;
}

static void end_leap(Timeline *timeline) {
  int64_t last = timeline->times->len - 1;
  g_array_append_val(timeline->ends, last);
}

// Each leap goes as far as training did. It ends on a wanted time if one is about there, and else on its own.
static void plan_freely(Timeline *timeline, Cadence cadence, const double *wanted, int64_t count,
                        int64_t *states) {
  double start = 0, reach = cadence.restarts ? cadence.duration : INFINITY;
  for (int64_t i = 0; i < count; i++) {
    while (wanted[i] - start > reach * (1 + ROUNDING)) {
      if (i == 0 || wanted[i - 1] - start < reach * (1 - TIME_TOLERANCE))
        add_state(timeline, start + reach);
      start = timeline_time(timeline, timeline->times->len - 1);
      end_leap(timeline);
    }
    states[i] = add_state(timeline, wanted[i]);
  }
  end_leap(timeline);
}

static bool plan_in_steps(Timeline *timeline, Dynamics dynamics, Cadence cadence, const double *wanted,
                          int64_t count, int64_t *states, GError **error) {
  int64_t steps = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t nearest = llround(wanted[i] / cadence.step);
    bool lands = nearest > steps && fabs(wanted[i] / cadence.step - (double)nearest) <= TIME_TOLERANCE;
    states[i] = lands ? timeline->given - 1 + nearest : OUT_OF_REACH;
    steps = lands ? nearest : steps;
  }
  if (steps == 0)
    return fail_with(
        error, "the model moves in steps of %g, and none of the times, from %g on, is a multiple of that",
        cadence.step, wanted[0]);
  int64_t leap = dynamics == DYNAMICS_STEPS ? steps : MAX(llround(cadence.duration / cadence.step), 1);
  // A model that has time as an axis must see that axis whole.
  steps = dynamics == DYNAMICS_FRAMES ? round_up(steps, leap) : steps;
  for (int64_t step = 1; step <= steps; step++) {
    add_state(timeline, (double)step * cadence.step);
    if (step % leap == 0 || step == steps)
      end_leap(timeline);
  }
  return true;
}

bool timeline_plan(Timeline *timeline, Dynamics dynamics, Cadence cadence, int64_t history,
                   const double *wanted, int64_t count, int64_t *states, GError **error) {
  *timeline = (Timeline){MAX(history, 1), g_array_new(FALSE, FALSE, sizeof(double)),
                         g_array_new(FALSE, FALSE, sizeof(int64_t))};
  for (int64_t state = 1 - timeline->given; state <= 0; state++)
    add_state(timeline, (double)state * cadence.step);
  bool in_steps =
      dynamics == DYNAMICS_STEPS || (cadence.restarts && (history > 1 || dynamics == DYNAMICS_FRAMES));
  if (in_steps && !(cadence.step > 0))
    return fail_with(error, "the model moves in steps, so it must be trained on evenly spaced times");
  double stride = in_steps ? cadence.step : cadence.restarts ? cadence.duration : INFINITY;
  if (!(wanted[count - 1] / stride < MOST_STATES))
    return fail_with(error, "a lead time of %g is more than %d of the model's steps of %g", wanted[count - 1],
                     MOST_STATES, stride);
  if (in_steps)
    return plan_in_steps(timeline, dynamics, cadence, wanted, count, states, error);
  plan_freely(timeline, cadence, wanted, count, states);
  return true;
}

void timeline_clear(Timeline *timeline) {
  g_clear_pointer(&timeline->times, g_array_unref);
  g_clear_pointer(&timeline->ends, g_array_unref);
}
