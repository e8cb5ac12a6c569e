// Missing values. A point that lacks a channel lacks them all, since a model sees one mask for a sample. If
// no frame has it, or a static field does not, it is masked for its trajectory. Else it is a dropout, and
// MISSING in the frames that lack it.
#pragma once

#include "runtime/data/dataset.h"

// Sorts the MISSING values into those two kinds, and notes in the provenance how many they are. Fails if a
// trajectory has no point left.
bool mask_gaps(Dataset *dataset, GError **error);

// Whether any point is there in all of these frames of a trajectory.
bool share_a_point(const Dataset *dataset, int64_t trajectory, const int64_t *frames, int64_t count);
// Whether a frame of a run has any point.
bool has_a_point(const Dataset *dataset, DataPart part, int64_t run, int64_t frame);
