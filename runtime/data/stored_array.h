// One numeric data set of an HDF5 file, read as finite doubles in physical units or not at all.
// Messages name the data set and the index, but not the file. Call these under hdf5_silence.
#pragma once

#include "runtime/data/hdf5_file.h"
#include "runtime/data/layout.h"

enum { MAX_MARKERS = 8 };

typedef struct {
  Hdf5Id id;
  char *name;
  Shape shape;      // a size may be 0; a scalar is [1]
  AxisOrder order;  // the caller may set it, for messages to name the axes
  bool allows_nan;  // the caller may set it, and must then look for NaN itself
  int64_t row_step; // how many indices of the first axis are best read together
  double scale, offset;
  double markers[MAX_MARKERS]; // stored values that mean "missing"
  int marker_count;
} StoredArray;

StoredArray *stored_array_open(Hdf5Id file, const char *name, GError **error);
void stored_array_close(StoredArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredArray, stored_array_close)

// The labels of its dimensions, as "n,t,x", or NULL unless they are valid axes. The caller frees it.
char *stored_array_labels(const StoredArray *array);

// Fails if a part of it was never written, which HDF5 would read as zeros.
bool stored_array_check_written(const StoredArray *array, GError **error);

// Some consecutive indices of the first axis, for the caller to free.
double *stored_array_read(const StoredArray *array, int64_t first_row, int64_t rows, GError **error);
