// The two builtins that decide at run time how often a function's work counts.
#include "compiler/frontend/builtins/builtins.h"

Value builtin_at_intervals(Elaborator *self, const BuiltinCall *call) {
  expect_training_value(self, "at_intervals()");
  Context outer = self->context;
  int64_t steps = expect_at_least(self, call->given[0], 1, "the interval");
  self->context.interval = MIN(MAX(outer.interval, 1) * steps, CLOCK_LIMIT);
  Value result = call_with(self, call->given[1], NULL, 0);
  self->context.interval = outer.interval;
  return result;
}

// ---- iterate

static Tensor carry(Elaborator *self, Repetition *loop, Tensor start) {
  const char *name =
      arena_printf(self->arena, "state.loop.%d.%d", self->graph->loops.count, loop->carried.count);
  NodeId node = op_variable(self->graph, name, ROLE_INPUT, start.axes.shape);
  VECTOR_PUSH(self->graph->arena, loop->carried,
              (Carried){self->graph->variables.count - 1, start.node, node});
  return (Tensor){node, start.axes};
}

// The same lists and records, with a variable in place of each tensor.
static Value carry_all(Elaborator *self, Repetition *loop, Value start) {
  if (!has_items(start))
    return tensor_value(self, carry(self, loop, expect_tensor(self, start, "what iterate carries")));
  Value *items = ARENA_NEW(self->arena, Value, start.list->count);
  for (int i = 0; i < start.list->count; i++)
    items[i] = carry_all(self, loop, start.list->items[i]);
  return start.list->names ? record_value(self, start.list->names, items, start.list->count)
                           : list_value(self, items, start.list->count);
}

// Walks in the order of carry_all, and is false if the two differ in form.
static bool hand_on(Elaborator *self, Carried **slot, Value carried, const Value *result) {
  if (!result || has_items(carried) != has_items(*result))
    return false;
  if (!has_items(carried)) {
    Tensor next = expect_tensor(self, *result, "what iterate carries");
    (*slot)++->next = next.node;
    return shape_equal(next.axes.shape, carried.tensor->axes.shape);
  }
  const List *list = carried.list;
  bool alike = result->kind == carried.kind && result->list->count == list->count;
  spend_on_search(self, list->names ? (int64_t)list->count * list->count : 0);
  for (int i = 0; alike && i < list->count; i++)
    alike = hand_on(self, slot, list->items[i],
                    list->names ? record_field(result->list, list->names[i]) : &result->list->items[i]);
  return alike;
}

Value builtin_iterate(Elaborator *self, const BuiltinCall *call) {
  if (self->context.trip || self->context.initialised)
    fail(self, "iterate cannot be used %s", self->context.trip ? "inside another" : "for an initial value");
  if (self->graph->loops.count == MAX_ITERATES)
    fail(self, "a graph may call iterate at most %d times; let one call make more trips", MAX_ITERATES);
  Repetition loop = {.trips = expect_at_least(self, call->given[0], 0, "the number of times")};
  if (loop.trips > CLOCK_LIMIT)
    fail(self, "iterate can run at most %d times", CLOCK_LIMIT);
  Tensor trip = carry(self, &loop, tensor_of(self, op_constant(self->graph, 0), NULL));
  loop.carried.items[0].next = op_binary(self->graph, SCALAR_ADD, trip.node, op_constant(self->graph, 1));
  Value carried = carry_all(self, &loop, call->given[1]);

  self->context.trip = tensor_value(self, trip).tensor;
  Value result = call_with(self, call->given[2], &carried, 1);
  self->context.trip = NULL;
  Carried *slot = loop.carried.items + 1;
  if (!hand_on(self, &slot, carried, &result))
    fail(self, "iterate's function must give a value like the one that it gets, %s, not %s",
         value_text(self, carried), describe_value(self, result));
  VECTOR_PUSH(self->graph->arena, self->graph->loops, loop);
  return carried;
}
