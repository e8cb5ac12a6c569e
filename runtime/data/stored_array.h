// One numeric data set of a file, read as doubles in physical units or not at all. Its name may be that of an
// attribute, "owner@name", and may end in a subscript; shapes and indices are then those of the part.
// Messages name the data set and the index, but not the file.
#pragma once

#include "compiler/frontend/data_facts.h"
#include "runtime/data/axes.h"
#include "runtime/data/containers/container.h"
#include "runtime/data/subscript.h"

#include <math.h>

enum { MAX_MARKERS = 8 };

// What may be read besides finite numbers.
typedef enum {
  ACCEPT_FINITE = 0,
  ACCEPT_NAN = 1 << 0,     // which only the caller can tell from padding
  ACCEPT_MISSING = 1 << 1, // a marker, which is read as MISSING
} Acceptance;

typedef struct {
  const Container *file; // borrowed
  char *name, *path;     // with the subscript, and without
  ArrayHeader header;
  GArray *numbers; // if it is an attribute
  Subscript part;
  Shape shape;     // a size may be 0; a scalar is [1]
  AxisOrder order; // the caller may set it, for messages to name the axes
  bool is_integer;
  double wrap; // added to negative stored values, if they are really unsigned
  double scale, offset;
  double markers[MAX_MARKERS]; // stored values that mean "missing"
  int marker_count;
} StoredArray;

// Also if it cannot be read.
bool stored_array_exists(const Container *file, const char *name);

StoredArray *stored_array_open(const Container *file, const char *name, GError **error);
void stored_array_close(StoredArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredArray, stored_array_close)

Slice stored_array_slice(const StoredArray *array, int axis);
Dimension stored_array_dimension(const StoredArray *array, int axis);

// The file that holds it, for the caller to free; NULL if that can only be the container's own.
char *stored_array_home(const StoredArray *array);

// Where its values begin in that file, if they can be used as they lie there; else -1.
int64_t stored_array_locate(const StoredArray *array);

// Fails if a part of it was never written, which HDF5 would read as zeros.
bool stored_array_check_written(const StoredArray *array, GError **error);

// The shape of the boxes that it is best read in.
Shape stored_array_tile(const StoredArray *array);

// A box of it, row-major.
bool stored_array_read(const StoredArray *array, const int64_t *corner, Shape shape, Acceptance accepted,
                       double *values, GError **error);
