// What one name in a layout stands for: a data set, or, if the name has a `*`, a series of data sets that are
// stacked along a new first axis in the order of the numbers that stand in its place.
// Messages do not name the file. Call these under hdf5_silence.
#pragma once

#include "runtime/data/stored_array.h"

typedef struct {
  char *name;
  uint64_t number; // in the place of the `*`
  Shape shape;
} Piece;

typedef struct {
  Hdf5Id file; // borrowed
  char *name;
  bool is_series;
  GArray *pieces;  // of Piece; at least one. They are opened one at a time, as each holds a cache of chunks.
  Shape shape;     // with the greatest size along each axis; a size may be 0
  char *labels;    // the axes as the file labels them, "n,t,x", or NULL
  AxisOrder order; // empty until quantity_set_order
} Quantity;

bool quantity_exists(Hdf5Id file, const char *name);

Quantity *quantity_open(Hdf5Id file, const char *name, GError **error);
void quantity_close(Quantity *quantity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quantity, quantity_close)

// "`u` [11, 8, 20]", for the caller to free.
char *quantity_describe(const Quantity *quantity);

// Fails unless the pieces have one shape. Only trajectories may differ, and only in their numbers of points.
bool quantity_set_order(Quantity *quantity, AxisOrder order, GError **error);

// 1 if it has no such axis.
int64_t quantity_size(const Quantity *quantity, Axis axis);

// The length of the axis `p` in one trajectory.
int64_t quantity_point_count(const Quantity *quantity, int64_t trajectory);

// Fails if both are series, and their numbers differ.
bool quantities_check_numbers(const Quantity *first, const Quantity *other, GError **error);

// A box of values in physical units, row-major with the quantity's axes.
typedef struct {
  const double *values;
  Shape shape;
  int64_t corner[MAX_RANK];
} ValueBlock;

typedef bool (*BlockTaker)(const ValueBlock *block, void *context, GError **error);

// Hands over all values in the order that they have on disk. They are finite, except that a quantity with the
// axis `p` may hold NaN, which only the caller can tell from padding.
bool quantity_read(const Quantity *quantity, BlockTaker take, void *context, GError **error);

// All values of a quantity whose order is not set, for the caller to free.
double *quantity_read_whole(const Quantity *quantity, GError **error);
