// Builtins that move elements without changing them.
#include "compiler/frontend/builtins/builtins.h"

#include <inttypes.h>

static Tensor first_tensor(Elaborator *self, const BuiltinCall *call) {
  return expect_tensor(self, call->given[0], "'x'");
}

// Replaces a size of -1 with whatever makes the number of elements right.
static Axes infer_sizes(Elaborator *self, Value value, const Axes *source) {
  const List *list = expect_list(self, value, "a shape");
  Value *sizes = arena_copy(self->arena, list->items, list->count, sizeof(Value));
  int unknown = -1;
  for (int i = 0; i < list->count; i++)
    if (sizes[i].kind == VALUE_NUMBER && sizes[i].number == -1) {
      if (unknown >= 0)
        fail(self, "only one size may be -1");
      unknown = i;
      sizes[i] = number_value(1);
    }
  Axes axes = expect_sizes(self, list_value(self, sizes, list->count));
  if (unknown < 0)
    return axes;
  int64_t total = shape_count(source->shape), known = shape_count(axes.shape);
  if (total % known != 0)
    fail(self, "cannot reshape %s into %s: %" PRId64 " is not a multiple of %" PRId64,
         axes_text(self, source), value_text(self, value), total, known);
  axes.shape.size[unknown] = total / known;
  return axes;
}

Value builtin_reshape(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call);
  Axes axes = infer_sizes(self, call->given[1], &x.axes);
  return tensor_value(self, reshape_tensor(self, x, &axes));
}

Value builtin_permute(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call);
  const List *list = expect_list(self, call->given[1], "the order");
  int rank = x.axes.shape.rank, order[MAX_RANK] = {0};
  Mask seen = 0;
  for (int i = 0; i < rank && i < list->count; i++) {
    order[i] = expect_axis(self, list->items[i], &x);
    seen |= mask_of(order[i]);
  }
  if (list->count != rank || seen != mask_of(rank) - 1)
    fail(self, "the order %s must name each axis of %s once", value_text(self, call->given[1]),
         axes_text(self, &x.axes));
  return tensor_value(self, permute_tensor(self, x, order));
}

Value builtin_broadcast(Elaborator *self, const BuiltinCall *call) {
  Axes axes = expect_sizes(self, call->given[1]);
  return tensor_value(self, broadcast_tensor(self, first_tensor(self, call), &axes));
}

Value builtin_slice(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call);
  Bounds bounds = {call->given[2], call->given[3], call->given[4]};
  return tensor_value(self, slice_tensor(self, x, expect_axis(self, call->given[1], &x), bounds));
}

Value builtin_flip(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call);
  return tensor_value(self,
                      (Tensor){op_flip(self->graph, x.node, expect_axis(self, call->given[1], &x)), x.axes});
}

Value builtin_concat(Elaborator *self, const BuiltinCall *call) {
  const List *list = expect_list(self, call->given[0], "what is concatenated");
  if (list->count == 0)
    fail(self, "there is nothing to concatenate");
  Tensor first = expect_tensor(self, list->items[0], "a piece");
  int axis = expect_axis(self, call->given[1], &first);
  NodeId *nodes = ARENA_NEW(self->arena, NodeId, list->count);
  Axes joined = first.axes;
  joined.shape.size[axis] = 0;
  spend(self, list->count);
  for (int i = 0; i < list->count; i++) {
    Tensor piece = expect_tensor(self, list->items[i], "a piece");
    if (piece.axes.shape.rank != joined.shape.rank ||
        !shape_equal(shape_remove(piece.axes.shape, axis), shape_remove(joined.shape, axis)))
      fail(self, "cannot concatenate %s and %s along axis %d: their other axes differ",
           axes_text(self, &first.axes), axes_text(self, &piece.axes), axis);
    joined.shape.size[axis] += piece.axes.shape.size[axis];
    nodes[i] = piece.node;
  }
  if (list->count > 1)
    joined.name[axis] = NULL;
  check_shape(self, &joined);
  return tensor_value(self, (Tensor){op_concat(self->graph, nodes, list->count, axis), joined});
}

Value builtin_pad(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call);
  int axis = expect_axis(self, call->given[1], &x);
  int64_t before = expect_integer(self, call->given[2], "'before'");
  int64_t after = expect_integer(self, call->given[3], "'after'");
  x.axes.shape.size[axis] += before + after;
  if (before + after != 0)
    x.axes.name[axis] = NULL;
  check_shape(self, &x.axes);
  return tensor_value(self, (Tensor){op_pad(self->graph, x.node, axis, before, after), x.axes});
}

// ---- Indexing by a tensor. The primitives work along the first axis.

static Tensor move_axis(Elaborator *self, Tensor x, int from, int to) {
  int order[MAX_RANK] = {0};
  for (int axis = 0, next = 0; axis < x.axes.shape.rank; axis++) {
    next += axis != to && next == from;
    order[axis] = axis == to ? from : next++;
  }
  return permute_tensor(self, x, order);
}

static int optional_axis(Elaborator *self, Value axis, const Tensor *x) {
  return expect_axis(self, axis.kind == VALUE_NONE ? number_value(0) : axis, x);
}

Value builtin_take(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call), indices = expect_tensor(self, call->given[1], "'indices'");
  int axis = optional_axis(self, call->given[2], &x);
  Axes result = {0};
  for (int i = 0; i < x.axes.shape.rank; i++) {
    for (int j = 0; i == axis && j < indices.axes.shape.rank; j++)
      append_axis(self, &result, indices.axes.shape.size[j], indices.axes.name[j]);
    if (i != axis)
      append_axis(self, &result, x.axes.shape.size[i], x.axes.name[i]);
  }
  check_shape(self, &result);
  NodeId rows = op_reshape(self->graph, indices.node, SHAPE(shape_count(indices.axes.shape)));
  Tensor taken = tensor_of(self, op_gather(self->graph, move_axis(self, x, axis, 0).node, rows), NULL);
  return tensor_value(self, reshape_tensor(self, move_axis(self, taken, 0, axis), &result));
}

Value builtin_scatter_add(Elaborator *self, const BuiltinCall *call) {
  Tensor x = first_tensor(self, call), indices = expect_tensor(self, call->given[1], "'indices'");
  int64_t size = expect_at_least(self, call->given[2], 1, "'size'");
  int axis = optional_axis(self, call->given[3], &x);
  if (!shape_equal(indices.axes.shape, SHAPE(x.axes.shape.size[axis])))
    fail(self, "scatter_add needs one index for each position on axis %d of %s, but the indices are %s", axis,
         axes_text(self, &x.axes), axes_text(self, &indices.axes));
  Axes result = x.axes;
  result.shape.size[axis] = size;
  result.name[axis] = call->given[2].dimension;
  check_shape(self, &result);
  NodeId sums = op_scatter_add(self->graph, move_axis(self, x, axis, 0).node, indices.node, size);
  return tensor_value(self, (Tensor){move_axis(self, tensor_of(self, sums, NULL), 0, axis).node, result});
}
