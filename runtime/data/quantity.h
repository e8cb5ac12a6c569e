// What one name in a layout stands for: a data set, or, if the name has a `*`, a series of data sets that are
// stacked along a new first axis in the order of the numbers that stand in its place. If no name has a number
// there, any text will do.
// Messages do not name the file.
#pragma once

#include "runtime/data/stored_array.h"

typedef struct {
  char *name;
  char *stand_in; // for the `*`, or NULL
  double number;  // that it spells, or NaN
  Shape shape;
  char *home; // the file that holds it, which a link may have led to; may be NULL
} Piece;

typedef struct {
  const Container *file; // borrowed
  char *name;
  bool is_series;
  GArray *pieces; // of Piece; at least one. They are opened one at a time, as each holds a cache of chunks.
  char *passed_over;      // a data set that would be a piece if it had a number, or NULL
  Shape shape;            // with the greatest size along each axis; a size may be 0
  Slice slices[MAX_RANK]; // what the name's subscript takes of each axis
  char *labels;           // the axes as the file labels them, "n,t,x", or NULL
  GStrv scales;           // for each axis, the data set that the file gives as its coordinates, or ""
  bool has_markers;       // of missing values
  AxisOrder order;        // empty until quantity_set_order
} Quantity;

bool quantity_exists(const Container *file, const char *name);

Quantity *quantity_open(const Container *file, const char *name, GError **error);
void quantity_close(Quantity *quantity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quantity, quantity_close)

// "`u` [11, 8, 20]", for the caller to free.
char *quantity_describe(const Quantity *quantity);

// Its attribute `units`, for the caller to free, or NULL.
char *quantity_units(const Quantity *quantity);

// Fails unless the pieces have one shape. Only trajectories may differ, and only in their numbers of points.
bool quantity_set_order(Quantity *quantity, AxisOrder order, GError **error);

// 1 if it has no such axis.
int64_t quantity_size(const Quantity *quantity, Axis axis);

// All of one index if it has no such axis.
Slice quantity_slice(const Quantity *quantity, Axis axis);

// The length of the axis `p` in one trajectory.
int64_t quantity_point_count(const Quantity *quantity, int64_t trajectory);

// Fails if both are series, and their numbers or texts differ.
bool quantities_check_numbers(const Quantity *first, const Quantity *other, GError **error);

// A box of values in physical units, row-major with the quantity's axes.
typedef struct {
  const double *values;
  Shape shape;
  int64_t corner[MAX_RANK];
} ValueBlock;

typedef bool (*BlockTaker)(const ValueBlock *block, void *context, GError **error);

// Hands over all values, in boxes that suit both the disk and the order of a data set's axes. Of two boxes
// that differ along one axis only, the earlier comes first.
bool quantity_read(const Quantity *quantity, Acceptance accepted, BlockTaker take, void *context,
                   GError **error);

// All values, row-major, for the caller to free.
double *quantity_read_whole(const Quantity *quantity, GError **error);
