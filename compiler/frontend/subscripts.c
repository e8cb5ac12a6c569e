// value[...]: Python's indexing for lists, and NumPy's basic indexing for tensors.
#include "compiler/frontend/tensor.h"

#include <inttypes.h>

typedef enum { SUBSCRIPT_POSITION, SUBSCRIPT_SLICE, SUBSCRIPT_NEW_AXIS, SUBSCRIPT_ELLIPSIS } SubscriptKind;

typedef struct {
  SubscriptKind kind;
  Value position;
  Bounds bounds;
} Subscript;

static Value evaluate_bound(Elaborator *self, Scope *scope, const Syntax *node) {
  return node ? evaluate(self, scope, node) : NONE;
}

static Subscript evaluate_subscript(Elaborator *self, Scope *scope, const Syntax *node) {
  if (node->kind == SYNTAX_ELLIPSIS)
    return (Subscript){.kind = SUBSCRIPT_ELLIPSIS};
  if (node->kind == SYNTAX_SLICE) {
    Subscript slice = {.kind = SUBSCRIPT_SLICE};
    slice.bounds.start = evaluate_bound(self, scope, syntax_child(node, 0));
    slice.bounds.end = evaluate_bound(self, scope, syntax_child(node, 1));
    slice.bounds.step = evaluate_bound(self, scope, syntax_child(node, 2));
    return slice;
  }
  Value position = evaluate(self, scope, node);
  if (position.kind == VALUE_TENSOR)
    fail_at(self, node->location,
            "an index must be known at compile time; to index with a tensor, use take(x, indices, axis)");
  return (Subscript){.kind = position.kind == VALUE_NONE ? SUBSCRIPT_NEW_AXIS : SUBSCRIPT_POSITION,
                     .position = position};
}

static int64_t resolve_position(Elaborator *self, Value position, int64_t size, Value indexed) {
  int64_t index = expect_integer(self, position, "an index");
  if (index < -size || index >= size)
    fail(self, "index %" PRId64 " is out of range for the %" PRId64 " entries of %s", index, size,
         describe_value(self, indexed));
  return index < 0 ? index + size : index;
}

static Value index_list(Elaborator *self, Value value, const Subscript *subscripts, int count) {
  const List *list = value.list;
  if (count != 1 || subscripts->kind == SUBSCRIPT_ELLIPSIS)
    fail(self, "a list takes one index or one slice");
  if (subscripts->kind != SUBSCRIPT_SLICE)
    return list->items[resolve_position(self, subscripts->position, list->count, value)];
  Span span = resolve_bounds(self, subscripts->bounds, list->count);
  Value *items = ARENA_NEW(self->arena, Value, span.count);
  for (int64_t i = 0; i < span.count; i++)
    items[i] = list->items[span.start + i * span.step];
  return list_value(self, items, (int)span.count);
}

// The number of axes that `...` stands for.
static int count_skipped_axes(Elaborator *self, const Tensor *x, const Subscript *subscripts, int count) {
  int indexed = 0, ellipses = 0;
  for (int i = 0; i < count; i++) {
    indexed += subscripts[i].kind == SUBSCRIPT_POSITION || subscripts[i].kind == SUBSCRIPT_SLICE;
    ellipses += subscripts[i].kind == SUBSCRIPT_ELLIPSIS;
  }
  if (ellipses > 1)
    fail(self, "an index may have only one '...'");
  if (indexed > x->axes.shape.rank)
    fail(self, "%d indices are too many for a tensor %s", indexed, axes_text(self, &x->axes));
  return x->axes.shape.rank - indexed;
}

static void copy_axes(Elaborator *self, Axes *result, const Axes *axes, int *axis, int count) {
  for (int end = *axis + count; *axis < end; ++*axis)
    append_axis(self, result, axes->shape.size[*axis], axes->name[*axis]);
}

// Slices keep the rank, and one reshape at the end adds and drops the axes of size 1.
static Value index_tensor(Elaborator *self, Value value, const Subscript *subscripts, int count) {
  Tensor x = *value.tensor;
  int skipped = count_skipped_axes(self, &x, subscripts, count), axis = 0;
  Axes result = {0};
  for (const Subscript *subscript = subscripts; subscript < subscripts + count; subscript++)
    switch (subscript->kind) {
    case SUBSCRIPT_POSITION: {
      int64_t index = resolve_position(self, subscript->position, x.axes.shape.size[axis], value);
      x = tensor_of(self, op_slice(self->graph, x.node, axis++, index, 1, 1), x.axes.name);
      break;
    }
    case SUBSCRIPT_SLICE:
      x = slice_tensor(self, x, axis, subscript->bounds);
      copy_axes(self, &result, &x.axes, &axis, 1);
      break;
    case SUBSCRIPT_NEW_AXIS:
      append_axis(self, &result, 1, NULL);
      break;
    case SUBSCRIPT_ELLIPSIS:
      copy_axes(self, &result, &x.axes, &axis, skipped);
      break;
    }
  copy_axes(self, &result, &x.axes, &axis, x.axes.shape.rank - axis);
  return tensor_value(self, reshape_tensor(self, x, &result));
}

Value evaluate_index(Elaborator *self, Scope *scope, const Syntax *node) {
  Value value = evaluate(self, scope, syntax_child(node, 0));
  const Syntax *group = syntax_child(node, 1);
  Subscript *subscripts = ARENA_NEW(self->arena, Subscript, group->children.count);
  for (int i = 0; i < group->children.count; i++)
    subscripts[i] = evaluate_subscript(self, scope, syntax_child(group, i));
  begin_operation(self, node->location);
  if (value.kind == VALUE_LIST)
    return index_list(self, value, subscripts, group->children.count);
  if (value.kind != VALUE_TENSOR)
    fail(self, "only a list or a tensor can be indexed, not %s", describe_value(self, value));
  return index_tensor(self, value, subscripts, group->children.count);
}
