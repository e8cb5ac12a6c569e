// Missing values. A point that lacks one, in any frame, channel or static field, is masked for its whole
// trajectory, since a model sees one mask for a sample.
#pragma once

#include "runtime/data/dataset.h"

// Masks the points where a value is MISSING, zeroes them, and notes in the provenance how many they are.
// Fails if a trajectory has no point left.
bool mask_gaps(Dataset *dataset, GError **error);
