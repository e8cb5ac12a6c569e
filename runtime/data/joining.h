// The header of a data set that lies in several files, which hold either more trajectories or later frames.
#pragma once

#include "runtime/data/dataset.h"

typedef struct {
  const Dataset *first; // the header of the first file; borrowed
  Axis axis;            // AXIS_TRAJECTORY or AXIS_TIME
  bool has_times;       // or else each file numbers its own frames
  DataFacts facts;
  int64_t trajectories;
  GArray *times;
} Joining;

Joining joining_begin(const Dataset *first, Axis axis, bool has_times);
void joining_clear(Joining *joining);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Joining, joining_clear)

// Fails, naming both files, unless it agrees with the first in all but the axis of the join. Its times may be
// changed to the first one's unit.
bool joining_add(Joining *joining, Dataset *next, GError **error);

Dataset *joining_header(const Joining *joining, const char *name, GError **error);
