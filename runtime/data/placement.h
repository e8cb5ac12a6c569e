// Moving a quantity's values from their order on disk to their places in a data set.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/quantity.h"

// The quantity is repeated along any axis that it lacks, or has only one index of.
typedef struct {
  Dataset *dataset; // with its scattered points already
  Table table;      // TABLE_VALUES, or TABLE_STATICS, which has one frame
  FrameIndex first;
  int64_t trajectories, frames;
  int64_t channel;
  Mask reversed;    // the axes that run the other way on disk
  bool saw_missing; // set if a value was written as MISSING
} Placement;

bool place_quantity(const Quantity *quantity, Placement *placement, GError **error);

// Refuses what place_quantity would on a grid, and keeps nothing.
bool check_quantity(const Quantity *quantity, GError **error);
