// Where a rollout can stop, and where it starts anew from its own prediction. Exported models carry this
// file, so it needs only the C library.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_STATES = 1 << 24 };

typedef struct {
  double step;      // 0 if the model can stop at any time
  int64_t leap;     // if it has a step: so many of them from one start
  double reach;     // if it has none: the longest lead time from one start, which may be infinite
  double tolerance; // times that differ by less than this share of a step, or of the reach, are the same
} Pace;

// Whether the states on the way to that time can be counted.
static inline bool is_countable(Pace pace, double time) {
  return time / (pace.step > 0 ? pace.step : pace.reach) < MOST_STATES;
}

// -1 if the time lies between two steps.
static inline int64_t steps_to(Pace pace, double time) {
  int64_t nearest = llround(time / pace.step);
  return fabs(time / pace.step - (double)nearest) <= pace.tolerance ? nearest : -1;
}

static inline bool is_beyond_reach(Pace pace, double lead_time) {
  const double rounding = 1e-5; // the reach is kept as float32
  return lead_time > pace.reach * (1 + rounding);
}

// A leap ends on a wanted time if one is about at its reach, and else on a time of its own.
static inline bool ends_leap(Pace pace, double lead_time) {
  return lead_time >= pace.reach * (1 - pace.tolerance);
}
