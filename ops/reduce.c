// Sums and maxima over a set of axes.
#include "ops/primitives.h"

#include <assert.h>

static Shape reduce_shape(const Graph *graph, const Node *node) {
  const ReduceAttributes *reduce = node->attributes;
  Shape shape = operand_shape(graph, node, 0);
  for (int axis = 0; axis < shape.rank; axis++)
    if (mask_has(reduce->axes, axis))
      shape.size[axis] = 1;
  return shape;
}

static void evaluate_reduce(const Node *node, const Array *operands, Array result) {
  const ReduceAttributes *reduce = node->attributes;
  CombinerInfo combiner = COMBINER_INFO[reduce->combiner];
  for (int64_t position = 0; position < shape_count(result.shape); position++)
    result.values[position] = combiner.identity;
  for (int64_t position = 0; position < shape_count(operands[0].shape); position++) {
    int64_t index[MAX_RANK];
    shape_unravel(operands[0].shape, position, index);
    for (int axis = 0; axis < result.shape.rank; axis++)
      if (mask_has(reduce->axes, axis))
        index[axis] = 0;
    double *total = &result.values[shape_ravel(result.shape, index)];
    *total = scalar_evaluate(combiner.op, (double[]){*total, operands[0].values[position]});
  }
}

static NodeId reduce_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  const Node *node = graph_node(graph, id);
  const ReduceAttributes *reduce = node->attributes;
  if (reduce->combiner == COMBINE_SUM)
    return op_broadcast(graph, cotangent, operand_shape(graph, node, operand));
  // Elements that tie for the maximum share its gradient equally.
  NodeId winners = op_binary(graph, SCALAR_EQUAL, node->operands[0], id);
  NodeId share =
      op_binary(graph, SCALAR_DIV, cotangent, op_reduce(graph, COMBINE_SUM, winners, reduce->axes));
  return op_binary(graph, SCALAR_MUL, winners, share);
}

static void describe_reduce(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  const ReduceAttributes *reduce = node->attributes;
  g_string_append_printf(out, "%s over", COMBINER_INFO[reduce->combiner].name);
  for (int axis = 0; axis < node->shape.rank; axis++)
    if (mask_has(reduce->axes, axis))
      g_string_append_printf(out, " %d", axis);
}

static void reduce_nest(const Graph *graph, const Node *node, Nest *nest) {
  const ReduceAttributes *reduce = node->attributes;
  Shape operand = operand_shape(graph, node, 0);
  nest->loops = (Loops){.count = operand.rank, .reduced = reduce->axes};
  nest->combiner = reduce->combiner;
  for (int axis = 0; axis < operand.rank; axis++) {
    nest->loops.extent[axis] = operand.size[axis];
    nest->operand[0][axis] = affine_counter(axis);
    nest->result[axis] = mask_has(reduce->axes, axis) ? (Affine){0} : affine_counter(axis);
  }
}

const Primitive OP_REDUCE = {"reduce",        FORM_NEST,       reduce_shape,       evaluate_reduce,
                             reduce_gradient, describe_reduce, .nest = reduce_nest};

NodeId op_reduce(Graph *graph, Combiner combiner, NodeId x, Mask axes) {
  Shape shape = graph_shape(graph, x);
  assert(axes < mask_of(shape.rank));
  for (int axis = 0; axis < shape.rank; axis++)
    if (shape.size[axis] == 1)
      axes &= ~mask_of(axis);
  ReduceAttributes reduce = {combiner, axes};
  return axes ? graph_intern(graph, &OP_REDUCE, &x, 1, &reduce, sizeof reduce) : x;
}

NodeId op_sum_to(Graph *graph, NodeId x, Shape shape) {
  int rank = graph_shape(graph, x).rank, added = rank - shape.rank;
  Mask axes = 0;
  for (int axis = 0; axis < rank; axis++)
    if (axis < added || shape.size[axis - added] == 1)
      axes |= mask_of(axis);
  return op_reshape(graph, op_reduce(graph, COMBINE_SUM, x, axes), shape);
}
