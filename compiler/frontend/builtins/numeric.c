// Pointwise functions, reductions, sources of numbers, and gradients.
#include "compiler/frontend/builtins/builtins.h"

Value builtin_pointwise(Elaborator *self, const BuiltinCall *call) {
  return apply_scalar(self, call->builtin->scalar, call->given);
}

// None for all, one axis, or a list.
static Mask expect_axis_set(Elaborator *self, Value axes, const Tensor *x) {
  if (axes.kind == VALUE_NONE)
    return mask_of(x->axes.shape.rank) - 1;
  if (axes.kind != VALUE_LIST)
    return mask_of(expect_axis(self, axes, x));
  Mask mask = 0;
  for (int i = 0; i < axes.list->count; i++) {
    int axis = expect_axis(self, axes.list->items[i], x);
    if (mask_has(mask, axis))
      fail(self, "%s names axis %d twice", value_text(self, axes), axis);
    mask |= mask_of(axis);
  }
  return mask;
}

static Value reduce(Elaborator *self, const BuiltinCall *call, Combiner combiner) {
  Tensor x = expect_tensor(self, call->given[0], "what is reduced");
  Mask axes = expect_axis_set(self, call->given[1], &x);
  for (int axis = 0; axis < x.axes.shape.rank; axis++)
    if (mask_has(axes, axis))
      x.axes.name[axis] = NULL;
  Tensor kept = tensor_of(self, op_reduce(self->graph, combiner, x.node, axes), x.axes.name);
  return tensor_value(self, is_true(self, call->given[2]) ? kept : drop_axes(self, kept, axes));
}

Value builtin_sum(Elaborator *self, const BuiltinCall *call) {
  return reduce(self, call, COMBINE_SUM);
}

Value builtin_amax(Elaborator *self, const BuiltinCall *call) {
  return reduce(self, call, COMBINE_MAX);
}

Value builtin_iota(Elaborator *self, const BuiltinCall *call) {
  int64_t count = expect_at_least(self, call->given[0], 1, "the length of iota");
  return tensor_value(self,
                      (Tensor){op_iota(self->graph, count), {SHAPE(count), {call->given[0].dimension}}});
}

Value builtin_random(Elaborator *self, const BuiltinCall *call) {
  Axes axes = expect_sizes(self, call->given[0]);
  return tensor_value(self, (Tensor){draw_random(self, axes.shape), axes});
}

Value builtin_step(Elaborator *self, const BuiltinCall *call G_GNUC_UNUSED) {
  expect_training_value(self, "step()");
  return tensor_value(self, tensor_of(self, read_clock(self, CLOCK_STEP), NULL));
}

Value builtin_total_steps(Elaborator *self, const BuiltinCall *call G_GNUC_UNUSED) {
  expect_training_value(self, "total_steps()");
  return tensor_value(self, tensor_of(self, read_clock(self, CLOCK_STEPS), NULL));
}

Value builtin_grad(Elaborator *self, const BuiltinCall *call) {
  Tensor y = expect_tensor(self, call->given[0], "what is differentiated");
  bool several = call->given[1].kind == VALUE_LIST;
  const Value *xs = several ? call->given[1].list->items : &call->given[1];
  int count = several ? call->given[1].list->count : 1;
  NodeId *nodes = ARENA_NEW(self->arena, NodeId, count), *gradients = ARENA_NEW(self->arena, NodeId, count);
  for (int i = 0; i < count; i++) {
    if (xs[i].kind != VALUE_TENSOR)
      fail(self, "a gradient is taken with respect to a tensor, not %s", describe_value(self, xs[i]));
    nodes[i] = xs[i].tensor->node;
  }
  take_gradients(self, y.node, nodes, count, gradients);
  Value *results = ARENA_NEW(self->arena, Value, count);
  for (int i = 0; i < count; i++) {
    const Axes *axes = &xs[i].tensor->axes;
    NodeId gradient = gradients[i] == NO_NODE ? op_full(self->graph, axes->shape, 0) : gradients[i];
    results[i] = tensor_value(self, (Tensor){gradient, *axes});
  }
  return several ? list_value(self, results, count) : results[0];
}
