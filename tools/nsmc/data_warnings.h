// What a user should hear of data that can be read, but may not be what was meant.
#pragma once

#include "runtime/data/dataset.h"

// The reader's guesses, and the points that it masked.
void warn_of_reading(const Dataset *dataset);
void warn_of_zero_trajectories(const Dataset *dataset);
void warn_of_constant_channels(const Dataset *dataset, DataPart training);
