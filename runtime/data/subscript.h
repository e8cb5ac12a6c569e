// A part of an array, written after its name as in NumPy: "air[:, 0, :72]".
#pragma once

#include "compiler/ir/error.h"
#include "compiler/ir/shape.h"

// `count` indices, `step` apart, of an axis that has `length`.
typedef struct {
  int64_t start, step, count, length;
} Slice;

static inline Slice whole_axis(int64_t length) {
  return (Slice){0, 1, length, length};
}

typedef struct {
  Slice slices[MAX_RANK]; // for each stored axis
  Mask picked;            // the axes that a single index removes
} Subscript;

// Where the subscript begins, or else the name's end. Other brackets, as in "T [K]", belong to the name.
const char *find_subscript(const char *name);

// Of an array of this shape. Messages name it.
bool subscript_parse(const char *name, Shape shape, Subscript *subscript, GError **error);
