// Convolutions, forward and transposed.
#include "compiler/frontend/builtins/builtins.h"

#include <inttypes.h>

typedef struct {
  Tensor x, weight;
  int space_rank;
  Window windows[MAX_SPACE_RANK];
  Axes result; // all but the sizes of the space axes
} Correlation;

static Value for_axis(Elaborator *self, Value value, int axis, int space_rank, const char *what) {
  if (value.kind != VALUE_LIST)
    return value;
  if (value.list->count != space_rank)
    fail(self, "%s must be a number, or a list with one entry for each of the %d space axes, not %s", what,
         space_rank, value_text(self, value));
  return value.list->items[axis];
}

static int64_t setting(Elaborator *self, Value value, int64_t least, const char *what) {
  return value.kind == VALUE_NONE ? least : expect_at_least(self, value, least, what);
}

static Window read_window(Elaborator *self, const BuiltinCall *call, int axis, int space_rank) {
  Window window = {0};
  window.stride =
      setting(self, for_axis(self, call->given[2], axis, space_rank, "the stride"), 1, "the stride");
  window.dilation =
      setting(self, for_axis(self, call->given[4], axis, space_rank, "the dilation"), 1, "the dilation");
  Value padding = for_axis(self, call->given[3], axis, space_rank, "the padding");
  bool pair = padding.kind == VALUE_LIST;
  if (pair && padding.list->count != 2)
    fail(self, "the padding of an axis is a number or [before, after], not %s", value_text(self, padding));
  window.before = setting(self, pair ? padding.list->items[0] : padding, 0, "the padding");
  window.after = setting(self, pair ? padding.list->items[1] : padding, 0, "the padding");
  return window;
}

// `input_axis` is the one of the weight's first two axes that meets the channels of x.
static Correlation read_correlation(Elaborator *self, const BuiltinCall *call, int input_axis) {
  Correlation correlation = {0};
  correlation.x = expect_tensor(self, call->given[0], "'x'");
  correlation.weight = expect_tensor(self, call->given[1], "'w'");
  const Axes *x = &correlation.x.axes, *weight = &correlation.weight.axes;
  int last = x->shape.rank - 1;
  correlation.space_rank = last - 1;
  if (correlation.space_rank < 1 || correlation.space_rank > MAX_SPACE_RANK)
    fail(self, "a convolution needs a field [batch, ...space, channels] with 1 to %d space axes, not %s",
         MAX_SPACE_RANK, axes_text(self, x));
  if (weight->shape.rank != x->shape.rank || weight->shape.size[input_axis] != x->shape.size[last])
    fail(self,
         "the weight %s does not fit the field %s: it must be [%s, ...kernel], with %" PRId64
         " inputs and one kernel size for each space axis",
         axes_text(self, weight), axes_text(self, x), input_axis ? "outputs, inputs" : "inputs, outputs",
         x->shape.size[last]);
  for (int axis = 0; axis < correlation.space_rank; axis++)
    correlation.windows[axis] = read_window(self, call, axis, correlation.space_rank);
  correlation.result = *x;
  correlation.result.shape.size[last] = weight->shape.size[1 - input_axis];
  correlation.result.name[last] = weight->name[1 - input_axis];
  return correlation;
}

static int64_t reach(const Correlation *correlation, int axis) {
  return correlation->windows[axis].dilation * (correlation->weight.axes.shape.size[2 + axis] - 1) + 1;
}

// The padded field may be stored, by the gradient if not before, so it too must be a possible tensor.
static void check_padded(Elaborator *self, const Correlation *correlation, Axes field) {
  for (int axis = 0; axis < correlation->space_rank; axis++)
    field.shape.size[1 + axis] += correlation->windows[axis].before + correlation->windows[axis].after;
  check_shape(self, &field);
}

Value builtin_correlate(Elaborator *self, const BuiltinCall *call) {
  Correlation correlation = read_correlation(self, call, 1);
  check_padded(self, &correlation, correlation.x.axes);
  for (int axis = 0; axis < correlation.space_rank; axis++) {
    Window window = correlation.windows[axis];
    int64_t *size = &correlation.result.shape.size[1 + axis], padded = window.before + *size + window.after;
    if (padded < reach(&correlation, axis))
      fail(self,
           "the kernel spans %" PRId64 " points, but axis %d of %s has only %" PRId64 " with its padding",
           reach(&correlation, axis), 1 + axis, axes_text(self, &correlation.x.axes), padded);
    *size = (padded - reach(&correlation, axis)) / window.stride + 1;
  }
  check_shape(self, &correlation.result);
  NodeId node = op_correlate(self->graph, correlation.x.node, correlation.weight.node, correlation.windows);
  return tensor_value(self, (Tensor){node, correlation.result});
}

Value builtin_correlate_transposed(Elaborator *self, const BuiltinCall *call) {
  Correlation correlation = read_correlation(self, call, 0);
  for (int axis = 0; axis < correlation.space_rank; axis++) {
    Window window = correlation.windows[axis];
    int64_t *size = &correlation.result.shape.size[1 + axis];
    *size = window.stride * (*size - 1) + reach(&correlation, axis) - window.before - window.after;
  }
  check_shape(self, &correlation.result);
  check_padded(self, &correlation, correlation.result);
  NodeId node =
      op_correlate_transposed(self->graph, correlation.x.node, correlation.weight.node, correlation.windows);
  return tensor_value(self, (Tensor){node, correlation.result});
}
