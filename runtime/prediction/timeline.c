#include "runtime/prediction/timeline.h"

#include "runtime/data/dataset.h"

bool find_pace(Pace *pace, Dynamics dynamics, Cadence cadence, int64_t history, GError **error) {
  *pace = (Pace){.reach = cadence.restarts ? cadence.duration : INFINITY, .tolerance = TIME_TOLERANCE};
  if (dynamics != DYNAMICS_STEPS && !(cadence.restarts && (history > 1 || dynamics == DYNAMICS_FRAMES)))
    return true;
  if (!(cadence.step > 0))
    return fail_with(error, "the model moves in steps, so it must be trained on evenly spaced times");
  pace->step = cadence.step;
  pace->leap = dynamics == DYNAMICS_STEPS ? 1 : trained_steps(cadence);
  return true;
}

int64_t trained_steps(Cadence cadence) {
  return (int64_t)CLAMP(round(cadence.duration / cadence.step), 1, MOST_STATES);
}

static int64_t add_state(Timeline *timeline, double time) {
  g_array_append_val(timeline->times, time);
  return timeline->times->len - 1;
}

static void end_leap(Timeline *timeline) {
  int64_t last = timeline->times->len - 1;
  g_array_append_val(timeline->ends, last);
}

// Each leap goes as far as training did.
static void plan_freely(Timeline *timeline, Pace pace, const double *wanted, int64_t count, int64_t *states) {
  double start = 0;
  for (int64_t i = 0; i < count; i++) {
    while (is_beyond_reach(pace, wanted[i] - start)) {
      if (i == 0 || !ends_leap(pace, wanted[i - 1] - start))
        add_state(timeline, start + pace.reach);
      start = timeline_time(timeline, timeline->times->len - 1);
      end_leap(timeline);
    }
    states[i] = add_state(timeline, wanted[i]);
  }
  end_leap(timeline);
}

static bool plan_in_steps(Timeline *timeline, Dynamics dynamics, Pace pace, const double *wanted,
                          int64_t count, int64_t *states, GError **error) {
  int64_t steps = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t nearest = steps_to(pace, wanted[i]);
    bool lands = nearest > steps;
    states[i] = lands ? timeline->given - 1 + nearest : OUT_OF_REACH;
    steps = lands ? nearest : steps;
  }
  if (steps == 0)
    return fail_with(
        error, "the model moves in steps of %g, and none of the times, from %g on, is a multiple of that",
        pace.step, wanted[0]);
  // The graph of `advance` moves its own start on.
  int64_t leap = dynamics == DYNAMICS_STEPS ? steps : pace.leap;
  g_assert(leap > 0);
  // A model that has time as an axis must see that axis whole.
  steps = dynamics == DYNAMICS_FRAMES ? round_up(steps, leap) : steps;
  for (int64_t step = 1; step <= steps; step++) {
    add_state(timeline, (double)step * pace.step);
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
  Pace pace;
  if (!find_pace(&pace, dynamics, cadence, history, error))
    return false;
  if (!is_countable(pace, wanted[count - 1]))
    return fail_with(error, "a lead time of %g is more than %d of the model's steps of %g", wanted[count - 1],
                     MOST_STATES, pace.step > 0 ? pace.step : pace.reach);
  if (pace.step > 0)
    return plan_in_steps(timeline, dynamics, pace, wanted, count, states, error);
  plan_freely(timeline, pace, wanted, count, states);
  return true;
}

void timeline_clear(Timeline *timeline) {
  g_clear_pointer(&timeline->times, g_array_unref);
  g_clear_pointer(&timeline->ends, g_array_unref);
}
