// Operations on tensors as the language has them: they check what ops/ops.h asserts, and carry the names of
// the axes along.
#pragma once

#include "compiler/frontend/elaborator.h"

// `names` has one entry for each axis of the node, or is NULL.
Tensor tensor_of(const Elaborator *self, NodeId node, const char *const *names);
Value tensor_value(Elaborator *self, Tensor tensor);

// A number becomes a scalar.
Tensor expect_tensor(Elaborator *self, Value value, const char *what);
Tensor expect_scalar_loss(Elaborator *self, Value value);

// An axis of the tensor, which may be counted from the end.
int expect_axis(Elaborator *self, Value value, const Tensor *tensor);

// A list of sizes that a tensor can have; and the list of a tensor's sizes.
Axes expect_sizes(Elaborator *self, Value value);
Value sizes_value(Elaborator *self, const Axes *axes, int first, int count);

// Fails beyond MAX_RANK.
void append_axis(Elaborator *self, Axes *axes, int64_t size, const char *name);

// Fails unless a tensor can have this shape.
void check_shape(Elaborator *self, const Axes *axes);

// Numbers alone give a number.
Value apply_scalar(Elaborator *self, ScalarOp op, const Value *operands);

Tensor reshape_tensor(Elaborator *self, Tensor x, const Axes *axes);
Tensor permute_tensor(Elaborator *self, Tensor x, const int *order);
Tensor broadcast_tensor(Elaborator *self, Tensor x, const Axes *axes);
// The axes must have size 1.
Tensor drop_axes(Elaborator *self, Tensor x, Mask axes);

// Python's start:end:step; none stands for a bound that is left out.
typedef struct {
  Value start, end, step;
} Bounds;

Tensor slice_tensor(Elaborator *self, Tensor x, int axis, Bounds bounds);

typedef struct {
  int64_t start, count, step;
} Span;

// The positions that the bounds pick out of `size`; there may be none.
Span resolve_bounds(Elaborator *self, Bounds bounds, int64_t size);
