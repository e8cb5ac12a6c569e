// The points of a trajectory that a page draws: a line, a plane, or the three middle slices of a volume.
#pragma once

#include "runtime/files/json.h"
#include "runtime/prediction/outcome.h"

typedef struct {
  GArray *points; // of int64_t: those of each view in turn
  // Each has `axes` with their `coordinates`, `first` and `count` among the points, whether it is
  // `scattered`, and for a slice the axis that is `fixed` and where it is, `at`.
  json_t *views;
} Cutout;

// With about `most` points at most, and never more than a picture can show.
Cutout cutout_create(const Outcome *outcome, int64_t run, int64_t most);
void cutout_clear(Cutout *cutout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cutout, cutout_clear)

// NaN where the field is missing.
void cutout_take(const Cutout *cutout, Field field, double *values);
