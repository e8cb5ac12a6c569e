#include "compiler/distribute/batch_cut.h"

#include "compiler/simplify/rebuild.h"
#include "ops/primitives.h"

enum { NO_AXIS = -1 };

static int64_t stride_of(Shape shape, int axis) {
  int64_t stride = 1;
  while (++axis < shape.rank)
    stride *= shape.size[axis];
  return stride;
}

// A reshape keeps the distance between samples, but may spread them over two axes.
static BatchCut reshaped(Shape from, Shape to, BatchCut cut, int64_t batch) {
  int64_t distance = cut.inner * stride_of(from, cut.axis);
  for (int axis = 0; axis < to.rank; axis++) {
    int64_t stride = stride_of(to, axis);
    if (distance % stride == 0 && to.size[axis] % (distance / stride * batch) == 0)
      return (BatchCut){axis, distance / stride};
  }
  return NO_CUT;
}

static int axis_of_loop(const Contraction *contraction, int loop) {
  return loop < contraction->rank ? loop : SUMMED_AXES + loop;
}

// The axis of the node that an axis of its operand runs along. Not for a reshape.
static int axis_after(Batched site, int operand, int axis) {
  const Node *node = site.node;
  if (node->op == &OP_POINTWISE || node->op == &OP_BROADCAST) {
    Shape shape = operand_shape(site.graph, node, operand);
    return shape.size[axis] > 1 ? axis + node->shape.rank - shape.rank : NO_AXIS;
  }
  for (int after = 0; node->op == &OP_PERMUTE && after < node->shape.rank; after++)
    if (((const int *)node->attributes)[after] == axis)
      return after;
  if (node->op == &OP_CONTRACT) {
    const Contraction *contraction = node->attributes;
    return axis_of_loop(contraction, contraction->axes[operand][axis].loop);
  }
  bool vanishes = node->op == &OP_REDUCE ? mask_has(((const ReduceAttributes *)node->attributes)->axes, axis)
                                         : axis == 0 && (node->op == &OP_SCATTER_ADD ||
                                                         (node->op == &OP_GATHER && operand == 0));
  return vanishes ? SUMMED_AXES + axis : axis;
}

static bool is_in_a_window(Batched site, int axis) {
  const Contraction *contraction = site.node->attributes;
  for (int side = 0; side < 2; side++)
    for (int i = 0; i < operand_shape(site.graph, site.node, side).rank; i++) {
      AxisMap map = contraction->axes[side][i];
      if (map.tap != NO_LOOP &&
          (axis_of_loop(contraction, map.loop) == axis || axis_of_loop(contraction, map.tap) == axis))
        return true;
    }
  return false;
}

bool can_cut(Batched site, BatchCut cut) {
  const Node *node = site.node;
  switch (node->op->form) {
  case FORM_VARIABLE:
  case FORM_CONSTANT:
  case FORM_IOTA:
  case FORM_RANDOM:
    return false;
  case FORM_POINTWISE:
    return true;
  case FORM_VIEW:
    return node->op == &OP_SLICE ? ((const SliceAttributes *)node->attributes)->axis != cut.axis
                                 : node->op != &OP_RESHAPE || is_cut(cut_before(site, 0, cut));
  case FORM_JOIN:
    return node->op->slot(site.graph, node, 0).axis != cut.axis;
  case FORM_NEST:
    return node->op == &OP_CONTRACT
               ? !is_in_a_window(site, cut.axis)
               : !is_summed_over(cut) ||
                     ((const ReduceAttributes *)node->attributes)->combiner == COMBINE_SUM;
  case FORM_GATHER:
    return !is_summed_over(cut);
  case FORM_SCATTER:
    return cut.axis != 0;
  }
  g_assert_not_reached();
}

BatchCut cut_after(Batched site, int operand, BatchCut cut) {
  const Node *node = site.node;
  if (node->op == &OP_RESHAPE)
    return reshaped(operand_shape(site.graph, node, 0), node->shape, cut, site.batch);
  cut.axis = axis_after(site, operand, cut.axis);
  return cut.axis != NO_AXIS && can_cut(site, cut) ? cut : NO_CUT;
}

BatchCut cut_before(Batched site, int operand, BatchCut cut) {
  Shape shape = operand_shape(site.graph, site.node, operand);
  if (site.node->op == &OP_RESHAPE)
    return reshaped(site.node->shape, shape, cut, site.batch);
  for (int axis = 0; axis < shape.rank; axis++)
    if (axis_after(site, operand, axis) == cut.axis)
      return (BatchCut){axis, cut.inner};
  return NO_CUT;
}

NodeId copy_cut(Graph *graph, Batched site, BatchCut cut, int64_t samples, const NodeId *operands) {
  const Node *node = site.node;
  if (node->op == &OP_RESHAPE || node->op == &OP_BROADCAST) {
    Shape shape = node->shape;
    shape.size[cut.axis] = shape.size[cut.axis] / site.batch * samples;
    return (node->op == &OP_RESHAPE ? op_reshape : op_broadcast)(graph, operands[0], shape);
  }
  if (node->op != &OP_CONTRACT)
    return copy_node(graph, node, operands);
  Product product = product_of(node);
  int32_t *extent = &product.extent[is_summed_over(cut) ? cut.axis - SUMMED_AXES : cut.axis];
  *extent = (int32_t)(*extent / site.batch * samples);
  product.operand[0] = operands[0];
  product.operand[1] = operands[1];
  return op_contract(graph, &product);
}
