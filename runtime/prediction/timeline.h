// The times that a rollout passes through on its way to those that are wanted.
#pragma once

#include "compiler/frontend/module.h"
#include "runtime/prediction/pace.h"

// What training has taught a model about time.
typedef struct {
  double step;     // between the frames of a window or a history; 0 if the data's times were uneven
  double duration; // the longest lead time
  bool restarts;   // whether it has learnt to start from any frame, and so from its own predictions
} Cadence;

bool find_pace(Pace *pace, Dynamics dynamics, Cadence cadence, int64_t history, GError **error);
// The steps in the longest lead time, of a cadence that has a step.
int64_t trained_steps(Cadence cadence);

// A leap predicts all the states after the end of the one before it, from the `given` states that end there.
typedef struct {
  int64_t given;
  GArray *times; // of double, one for each state: the given ones first, of which the last is at 0
  GArray *ends;  // of int64_t: the last state of each leap
} Timeline;

enum { OUT_OF_REACH = -1 };

// `wanted` increases from above 0. Sets states[i] to the state at wanted[i], or to OUT_OF_REACH if the model
// moves in steps and none of them lands there.
bool timeline_plan(Timeline *timeline, Dynamics dynamics, Cadence cadence, int64_t history,
                   const double *wanted, int64_t count, int64_t *states, GError **error);
void timeline_clear(Timeline *timeline);

static inline double timeline_time(const Timeline *timeline, int64_t state) {
  return g_array_index(timeline->times, double, state);
}

static inline int64_t leap_end(const Timeline *timeline, int64_t leap) {
  return leap < 0 ? timeline->given - 1 : g_array_index(timeline->ends, int64_t, leap);
}
