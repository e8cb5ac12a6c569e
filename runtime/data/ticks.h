// Times, and the coordinates along an axis of a grid. Call this under hdf5_silence.
#pragma once

#include "runtime/data/quantity.h"

// `ticks` holds `length` numbers, or several identical copies of them. Times must increase; coordinates may
// also fall, as latitudes do.
bool ticks_read(const Quantity *ticks, Axis axis, int64_t length, double *out, GError **error);
