// The data sets that a layout names in one file, each with the order of its axes, and all of sizes that
// agree. Messages do not name the file.
#pragma once

#include "runtime/data/positions.h"

typedef struct {
  const Container *file; // borrowed, as the layout is
  const Layout *layout;
  GPtrArray *fields, *initial, *statics, *parameters; // of Quantity
  const Quantity *leader;                             // the first field of the greatest rank
  AxisOrder order;                                    // the leader's
  int64_t size[AXIS_KINDS];                           // 1 where there is no such axis
  Positions positions;                                // empty on a grid
} Arrangement;

// The layout must be complete. If the file is one of a series, its fields may lack the first of the axes.
bool arrangement_open(Arrangement *arrangement, const Container *file, const Layout *layout, bool in_series,
                      GError **error);
void arrangement_clear(Arrangement *arrangement);

// The advice is for a name that the file lacks.
Quantity *arrangement_open_quantity(const Arrangement *arrangement, const char *name, const char *advice,
                                    GError **error);

#define COORDINATES_ADVICE "Name the coordinates with `coordinates` or --coordinates"

DataFacts arrangement_facts(const Arrangement *arrangement);

// How many numbers each trajectory has in a data set of parameters, and where those of one begin in it.
int64_t parameter_width(const Arrangement *arrangement, const Quantity *parameters);
int64_t parameter_start(const Arrangement *arrangement, const Quantity *parameters, int64_t trajectory);
