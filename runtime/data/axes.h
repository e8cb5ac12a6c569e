// The meaning of each axis of a stored array.
#pragma once

#include "compiler/ir/error.h"
#include "compiler/ir/shape.h"

// In the order that they have in memory.
typedef enum {
  AXIS_TRAJECTORY, // may come twice in a row, for batches of them
  AXIS_TIME,
  AXIS_X,
  AXIS_Y,
  AXIS_Z,
  AXIS_POINT,
  AXIS_COMPONENT, // may come twice, for a tensor
  AXIS_UNIT,      // `_`, of length 1 and no meaning; may come again
  AXIS_KINDS
} Axis;

typedef struct {
  int rank;
  Axis axis[MAX_RANK];
} AxisOrder;

// "n", "t", "x", "y", "z", "p", "c" or "_".
const char *axis_letter(Axis axis);
// "trajectory", "frame", "x"...
const char *axis_noun(Axis axis);

static inline bool is_grid_axis(Axis axis) {
  return axis >= AXIS_X && axis <= AXIS_Z;
}

bool axes_parse(const char *text, AxisOrder *order, GError **error);
// Also demands a grid or points.
bool axes_parse_field(const char *text, AxisOrder *order, GError **error);

AxisOrder axes_remove(AxisOrder order, int place);

// The place of an axis in the order, or -1.
int axes_find(AxisOrder order, Axis axis);
int axes_find_last(AxisOrder order, Axis axis);

static inline bool axes_have(AxisOrder order, Axis axis) {
  return axes_find(order, axis) >= 0;
}

int axes_grid_rank(AxisOrder order);
bool axes_equal(AxisOrder a, AxisOrder b);
// Those that are in the set, in the same order.
AxisOrder axes_keep(AxisOrder order, Mask kept);

// "n,t,x", for the caller to free.
char *axes_to_text(AxisOrder order);

#define AXES_ADVICE "Give the order on disk with `axes` or --axes, from n, t, x, y, z, p and c"
