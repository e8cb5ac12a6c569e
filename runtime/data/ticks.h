// Times, and the coordinates along an axis of a grid.
#pragma once

#include "runtime/data/quantity.h"

// Whether they can be those of an axis that a field takes this slice of: a vector, which may be stored as a
// row or a column or once for each trajectory, and is as long as the slice or as the whole axis.
bool ticks_fit(Shape ticks, Slice slice);

// Gives `slice.count` numbers. Times must increase; coordinates may also fall, as latitudes do.
bool ticks_read(const Quantity *ticks, Axis axis, Slice slice, double *out, GError **error);

// The same from a value for each point, as `meshgrid` makes them. They must vary along their axis `place`
// alone.
bool mesh_ticks_read(const Quantity *ticks, int place, Axis axis, Slice slice, double *out, GError **error);

// Whether the name of the times is "FIRST..LAST".
bool is_time_span(const char *name);
bool time_span_read(const Container *file, const char *name, Slice slice, double *out, GError **error);
