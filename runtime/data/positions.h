// The positions of scattered points in a file. Messages do not name the file.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/layout.h"
#include "runtime/data/quantity.h"

// One quantity with an axis of components, or one for each dimension. All have the same shape and order.
typedef struct {
  Quantity *quantities[MAX_SPACE_AXES];
  int count;
} Positions;

// Those that the layout names, or else `x` and what the file has of `y` and `z`. The caller frees them.
GStrv coordinate_names(const Container *file, const Layout *layout);

// `field` is a field on these points, whose sizes and order tell the positions' axes apart. If there is none,
// `order` alone is what a field would have.
bool positions_open(Positions *positions, const Container *file, GStrv names, AxisOrder order,
                    const Quantity *field, GError **error);
void positions_clear(Positions *positions);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Positions, positions_clear)

// Sets the facts' grid, kind of points and dimensions.
void positions_describe(const Positions *positions, DataFacts *facts);

// Fails unless the field has a value for each position of each trajectory.
bool positions_check_field(const Positions *positions, const Quantity *field, GError **error);

// Fills in the data set's points and mask.
bool positions_read(const Positions *positions, Dataset *dataset, GError **error);
