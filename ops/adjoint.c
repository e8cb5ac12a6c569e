// The gradient of a contraction with respect to an operand.
//
// Operand and result swap roles. Where the operand was read through a window, that would add into
// overlapping elements; solving the window's equation for the position turns it back into a window that is
// read, over reversed taps. So the gradient of a convolution is a convolution, and no kernel scatters.
#include "ops/primitives.h"

#include <string.h>

typedef struct {
  int side, axis;
} Place;

static Place find_plain_axis(const Graph *graph, const Product *product, int loop) {
  for (int side = 0; side < 2; side++)
    for (int axis = 0; axis < graph_shape(graph, product->operand[side]).rank; axis++)
      if (product->axes[side][axis].loop == loop && product->axes[side][axis].tap == NO_LOOP)
        return (Place){side, axis};
  g_assert_not_reached();
}

static int unused_loop(const Product *product) {
  for (int loop = 0; loop < MAX_LABELS; loop++)
    if (product->extent[loop] == 0)
      return loop;
  g_assert_not_reached();
}

static int64_t divide_down(int64_t a, int64_t b) {
  return a / b - (a % b < 0);
}

// Makes `count` results, of which number p sums position[p + first - tap_step * k] * taps[k] over k.
static void reverse_window(Graph *graph, Product *adjoint, AxisMap window, int64_t first, int64_t count) {
  Place positions = find_plain_axis(graph, adjoint, window.loop);
  Place taps = find_plain_axis(graph, adjoint, window.tap);
  adjoint->operand[taps.side] = op_flip(graph, adjoint->operand[taps.side], taps.axis);
  window.step = 1;
  window.offset = (int32_t)first - window.tap_step * (adjoint->extent[window.tap] - 1);
  adjoint->axes[positions.side][positions.axis] = window;
  adjoint->extent[window.loop] = (int32_t)count;
  adjoint->result[adjoint->rank++] = window.loop;
}

// Under a stride s, element s * q + r meets only the taps s * m + r. So the taps fold into s phases, each a
// window of stride 1, and the result gains an axis for the phase. Gives the number of surplus elements at
// the front of the result, once position and phase are one axis again.
static int64_t reverse_strided_window(Graph *graph, Product *adjoint, AxisMap window, int64_t size) {
  Place place = find_plain_axis(graph, adjoint, window.tap);
  NodeId taps = op_dilate(graph, adjoint->operand[place.side], place.axis, window.tap_step);
  Shape shape = graph_shape(graph, taps);
  int64_t stride = window.step, folded = divide_up(shape.size[place.axis], stride);
  taps = op_pad(graph, taps, place.axis, 0, folded * stride - shape.size[place.axis]);
  shape.size[place.axis] = folded;
  adjoint->operand[place.side] = op_reshape(graph, taps, shape_insert(shape, place.axis + 1, stride));

  int phase = unused_loop(adjoint);
  AxisMap *axes = &adjoint->axes[place.side][place.axis + 1];
  memmove(axes + 1, axes, (shape.rank - place.axis - 1) * sizeof *axes);
  *axes = plain_axis(phase);
  adjoint->extent[phase] = (int32_t)stride;
  adjoint->extent[window.tap] = (int32_t)folded;

  int64_t first = divide_down(-window.offset, stride), last = divide_down(size - 1 - window.offset, stride);
  window.tap_step = 1;
  reverse_window(graph, adjoint, window, first, last - first + 1);
  adjoint->result[adjoint->rank++] = phase;
  return -window.offset - stride * first;
}

NodeId product_adjoint(Graph *graph, const Product *product, int target, Shape shape, NodeId cotangent) {
  Product adjoint = *product;
  adjoint.operand[target] = cotangent;
  for (int axis = 0; axis < product->rank; axis++)
    adjoint.axes[target][axis] = plain_axis(product->result[axis]);

  adjoint.rank = 0;
  Shape uncropped = shape;
  int64_t surplus[MAX_RANK] = {0};
  for (int axis = 0; axis < shape.rank; axis++) {
    AxisMap map = product->axes[target][axis];
    if (map.tap == NO_LOOP) {
      adjoint.result[adjoint.rank++] = map.loop;
    } else if (map.step == 1) {
      reverse_window(graph, &adjoint, map, -map.offset, shape.size[axis]);
    } else {
      surplus[axis] = reverse_strided_window(graph, &adjoint, map, shape.size[axis]);
      uncropped.size[axis] = (int64_t)adjoint.extent[map.loop] * map.step;
    }
  }

  NodeId gradient = op_reshape(graph, op_contract(graph, &adjoint), uncropped);
  for (int axis = 0; axis < shape.rank; axis++)
    gradient = op_slice(graph, gradient, axis, surplus[axis], shape.size[axis], 1);
  return gradient;
}
