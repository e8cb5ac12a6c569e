#include "compiler/frontend/tensor.h"

#include <inttypes.h>
#include <math.h>

// A tensor takes about as much memory as this many steps of any other work.
enum { TENSOR_EFFORT = 6 };

Tensor tensor_of(const Elaborator *self, NodeId node, const char *const *names) {
  Tensor tensor = {node, {.shape = graph_shape(self->graph, node)}};
  for (int axis = 0; names && axis < tensor.axes.shape.rank; axis++)
    tensor.axes.name[axis] = names[axis];
  return tensor;
}

Value tensor_value(Elaborator *self, Tensor tensor) {
  spend(self, TENSOR_EFFORT);
  return (Value){.kind = VALUE_TENSOR, .tensor = arena_copy(self->arena, &tensor, 1, sizeof tensor)};
}

Tensor expect_tensor(Elaborator *self, Value value, const char *what) {
  if (is_numeric(value))
    return tensor_of(self, op_constant(self->graph, value.number), NULL);
  if (value.kind != VALUE_TENSOR)
    fail(self, "%s must be a tensor or a number, not %s", what, describe_value(self, value));
  return *value.tensor;
}

Tensor expect_scalar_loss(Elaborator *self, Value value) {
  Tensor loss = expect_tensor(self, value, "a loss");
  if (loss.axes.shape.rank > 0)
    fail(self, "a loss must be a scalar, not %s; take its mean", describe_value(self, value));
  return loss;
}

int expect_axis(Elaborator *self, Value value, const Tensor *tensor) {
  int64_t axis = expect_integer(self, value, "an axis");
  int rank = tensor->axes.shape.rank;
  if (axis < -rank || axis >= rank)
    fail(self, "a tensor %s has no axis %" PRId64, axes_text(self, &tensor->axes), axis);
  return (int)(axis < 0 ? axis + rank : axis);
}

// ---- Shapes

void append_axis(Elaborator *self, Axes *axes, int64_t size, const char *name) {
  if (axes->shape.rank == MAX_RANK)
    fail(self, "a tensor may have at most %d axes", MAX_RANK);
  axes->name[axes->shape.rank] = name;
  axes->shape.size[axes->shape.rank++] = size;
}

void check_shape(Elaborator *self, const Axes *axes) {
  for (int axis = 0; axis < axes->shape.rank; axis++)
    if (axes->shape.size[axis] < 1)
      fail(self, "a tensor cannot be empty, but this one would have the shape %s", axes_text(self, axes));
  if (shape_count(axes->shape) > MAX_ELEMENTS)
    fail(self, "a tensor %s is too large: the limit is %" PRId64 " elements", axes_text(self, axes),
         MAX_ELEMENTS);
}

Axes expect_sizes(Elaborator *self, Value value) {
  const List *sizes = expect_list(self, value, "a shape");
  Axes axes = {0};
  for (int i = 0; i < sizes->count; i++) {
    int64_t size = expect_integer(self, sizes->items[i], "a size");
    append_axis(self, &axes, size, sizes->items[i].dimension);
  }
  check_shape(self, &axes);
  return axes;
}

Value sizes_value(Elaborator *self, const Axes *axes, int first, int count) {
  Value *sizes = ARENA_NEW(self->arena, Value, count);
  for (int i = 0; i < count; i++) {
    sizes[i] = number_value((double)axes->shape.size[first + i]);
    sizes[i].dimension = axes->name[first + i];
  }
  return list_value(self, sizes, count);
}

// ---- Pointwise operations

// An axis of the result takes the first name among the axes that were not stretched to its size.
static Axes broadcast_axes(Elaborator *self, const Axes *a, const Axes *b) {
  Axes result = {0};
  if (!shape_broadcast(a->shape, b->shape, &result.shape))
    fail(self, "the shapes %s and %s do not broadcast together", axes_text(self, a), axes_text(self, b));
  const Axes *sides[] = {a, b};
  for (int side = 0; side < 2; side++) {
    int skipped = result.shape.rank - sides[side]->shape.rank;
    for (int axis = skipped; axis < result.shape.rank; axis++)
      if (!result.name[axis] && sides[side]->shape.size[axis - skipped] == result.shape.size[axis])
        result.name[axis] = sides[side]->name[axis - skipped];
  }
  check_shape(self, &result);
  return result;
}

static Value apply_to_numbers(Elaborator *self, ScalarOp op, const Value *operands) {
  int count = SCALAR_INFO[op].operand_count;
  double numbers[MAX_SCALAR_OPERANDS] = {0};
  for (int i = 0; i < count; i++)
    numbers[i] = operands[i].number;
  if (op == SCALAR_DIV && numbers[1] == 0)
    fail(self, "division by zero");
  double result = scalar_evaluate(op, numbers);
  if (isnan(result))
    fail(self, "%s of %s is not a number", SCALAR_INFO[op].name,
         value_text(self, count == 1 ? operands[0] : list_value(self, operands, count)));
  return number_value(result);
}

Value apply_scalar(Elaborator *self, ScalarOp op, const Value *operands) {
  int count = SCALAR_INFO[op].operand_count, numbers = 0;
  for (int i = 0; i < count; i++)
    numbers += is_numeric(operands[i]);
  if (numbers == count)
    return apply_to_numbers(self, op, operands);
  NodeId nodes[MAX_SCALAR_OPERANDS];
  Axes axes = {0};
  for (int i = 0; i < count; i++) {
    Tensor operand = expect_tensor(self, operands[i], "an operand");
    nodes[i] = operand.node;
    axes = broadcast_axes(self, &axes, &operand.axes);
  }
  return tensor_value(self, (Tensor){op_pointwise(self->graph, op, nodes), axes});
}

// ---- Views

Tensor reshape_tensor(Elaborator *self, Tensor x, const Axes *axes) {
  if (shape_count(axes->shape) != shape_count(x.axes.shape))
    fail(self, "cannot reshape %s into %s: they have %" PRId64 " and %" PRId64 " elements",
         axes_text(self, &x.axes), axes_text(self, axes), shape_count(x.axes.shape),
         shape_count(axes->shape));
  return (Tensor){op_reshape(self->graph, x.node, axes->shape), *axes};
}

Tensor permute_tensor(Elaborator *self, Tensor x, const int *order) {
  const char *names[MAX_RANK] = {0};
  for (int axis = 0; axis < x.axes.shape.rank; axis++)
    names[axis] = x.axes.name[order[axis]];
  return tensor_of(self, op_permute(self->graph, x.node, order), names);
}

Tensor broadcast_tensor(Elaborator *self, Tensor x, const Axes *axes) {
  Shape joint;
  if (!shape_broadcast(x.axes.shape, axes->shape, &joint) || !shape_equal(joint, axes->shape))
    fail(self, "cannot broadcast %s to %s", axes_text(self, &x.axes), axes_text(self, axes));
  return (Tensor){op_broadcast(self->graph, x.node, axes->shape), broadcast_axes(self, axes, &x.axes)};
}

Tensor drop_axes(Elaborator *self, Tensor x, Mask axes) {
  Axes kept = {0};
  for (int axis = 0; axis < x.axes.shape.rank; axis++)
    if (!mask_has(axes, axis))
      append_axis(self, &kept, x.axes.shape.size[axis], x.axes.name[axis]);
  return reshape_tensor(self, x, &kept);
}

static int64_t resolve_bound(Elaborator *self, Value bound, int64_t size, int64_t lowest) {
  int64_t position = expect_integer(self, bound, "a bound of a slice");
  if (position < 0)
    position += size;
  return CLAMP(position, lowest, lowest + size);
}

Span resolve_bounds(Elaborator *self, Bounds bounds, int64_t size) {
  int64_t step =
      bounds.step.kind == VALUE_NONE ? 1 : expect_integer(self, bounds.step, "the step of a slice");
  if (step == 0)
    fail(self, "the step of a slice cannot be 0");
  // Going backwards, the positions before the first and at the last take the places of 0 and `size`.
  int64_t lowest = step > 0 ? 0 : -1;
  int64_t start = step > 0 ? 0 : size - 1, end = step > 0 ? size : -1;
  if (bounds.start.kind != VALUE_NONE)
    start = resolve_bound(self, bounds.start, size, lowest);
  if (bounds.end.kind != VALUE_NONE)
    end = resolve_bound(self, bounds.end, size, lowest);
  int64_t distance = step > 0 ? end - start : start - end;
  int64_t count = distance > 0 ? divide_up(distance, ABS(step)) : 0;
  return (Span){start, count, count > 1 ? step : 1};
}

Tensor slice_tensor(Elaborator *self, Tensor x, int axis, Bounds bounds) {
  Span span = resolve_bounds(self, bounds, x.axes.shape.size[axis]);
  if (span.count == 0)
    fail(self, "a tensor cannot be empty, but this slice takes nothing from axis %d of %s", axis,
         axes_text(self, &x.axes));
  if (span.count != x.axes.shape.size[axis])
    x.axes.name[axis] = NULL;
  return tensor_of(self, op_slice(self->graph, x.node, axis, span.start, span.count, span.step), x.axes.name);
}
