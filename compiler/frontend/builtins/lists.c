// Builtins that add nothing to the graph.
#include "compiler/frontend/builtins/builtins.h"

#include <inttypes.h>

Value builtin_shape(Elaborator *self, const BuiltinCall *call) {
  Axes axes = expect_tensor(self, call->given[0], "the argument of shape").axes;
  return sizes_value(self, &axes, 0, axes.shape.rank);
}

Value builtin_rank(Elaborator *self, const BuiltinCall *call) {
  return number_value(expect_tensor(self, call->given[0], "the argument of rank").axes.shape.rank);
}

Value builtin_len(Elaborator *self, const BuiltinCall *call) {
  return number_value(expect_list(self, call->given[0], "the argument of len")->count);
}

Value builtin_range(Elaborator *self, const BuiltinCall *call) {
  bool from_zero = call->given[1].kind == VALUE_NONE;
  int64_t start = from_zero ? 0 : expect_integer(self, call->given[0], "the start of a range");
  int64_t end = expect_integer(self, call->given[from_zero ? 0 : 1], "the end of a range");
  int64_t step =
      call->given[2].kind == VALUE_NONE ? 1 : expect_integer(self, call->given[2], "the step of a range");
  if (step == 0)
    fail(self, "the step of a range cannot be 0");
  int64_t distance = step > 0 ? end - start : start - end;
  int64_t count = distance > 0 ? divide_up(distance, ABS(step)) : 0;
  if (count > MAX_LIST_WEIGHT)
    fail(self, "a range may hold at most %d numbers, not %" PRId64 "; iota(n) counts in a tensor",
         MAX_LIST_WEIGHT, count);
  Value *items = ARENA_NEW(self->arena, Value, count);
  for (int64_t i = 0; i < count; i++)
    items[i] = number_value((double)(start + i * step));
  return list_value(self, items, (int)count);
}

Value builtin_zip(Elaborator *self, const BuiltinCall *call) {
  const List *first = expect_list(self, call->given[0], "an argument of zip");
  for (int j = 0; j < call->rest.count; j++) {
    const List *other = expect_list(self, call->rest.items[j].value, "an argument of zip");
    if (other->count != first->count)
      fail(self, "zip needs lists of one length, not of %d and %d", first->count, other->count);
  }
  Value *rows = ARENA_NEW(self->arena, Value, first->count);
  for (int i = 0; i < first->count; i++) {
    Value *row = ARENA_NEW(self->arena, Value, 1 + call->rest.count);
    row[0] = first->items[i];
    for (int j = 0; j < call->rest.count; j++)
      row[1 + j] = call->rest.items[j].value.list->items[i];
    rows[i] = list_value(self, row, 1 + call->rest.count);
  }
  return list_value(self, rows, first->count);
}

Value builtin_is_list(Elaborator *self G_GNUC_UNUSED, const BuiltinCall *call) {
  return bool_value(call->given[0].kind == VALUE_LIST);
}

Value builtin_require(Elaborator *self, const BuiltinCall *call) {
  const char *message = expect_string(self, call->given[1], "the message");
  if (!is_true(self, call->given[0]))
    fail(self, "%s", message);
  return NONE;
}
