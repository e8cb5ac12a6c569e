// Views: the same elements under other indices. A kernel spends only index arithmetic on them.
#include "ops/primitives.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

// ---- reshape

static Shape reshape_shape(const Graph *graph, const Node *node) {
  Shape shape = shape_from_attributes(node, 0);
  assert(shape_count(shape) == shape_count(operand_shape(graph, node, 0)));
  return shape;
}

static void evaluate_reshape(const Node *node, const Array *operands, Array result) {
  memcpy(result.values, operands[0].values, shape_count(node->shape) * sizeof(double));
}

static NodeId reshape_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  return op_reshape(graph, cotangent, operand_shape(graph, graph_node(graph, id), operand));
}

static bool reshape_index(const Node *node, Shape operand, const Loops *loops, const Affine *index,
                          Affine *source, Split *wanted) {
  Affine position = affine_ravel(node->shape, index);
  for (int axis = operand.rank - 1; axis >= 0; axis--)
    if (!affine_divide(&position, operand.size[axis], loops, &position, &source[axis], wanted))
      return false;
  return true;
}

const Primitive OP_RESHAPE = {"reshape",        FORM_VIEW,        reshape_shape,
                              evaluate_reshape, reshape_gradient, .source_index = reshape_index};

NodeId op_reshape(Graph *graph, NodeId x, Shape shape) {
  if (shape_equal(shape, graph_shape(graph, x)))
    return x;
  return graph_intern(graph, &OP_RESHAPE, &x, 1, shape.size, shape.rank * sizeof(int64_t));
}

// ---- permute

static Shape permute_shape(const Graph *graph, const Node *node) {
  const int *order = node->attributes;
  Shape operand = operand_shape(graph, node, 0), shape = operand;
  Mask seen = 0;
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.size[axis] = operand.size[order[axis]];
    seen |= mask_of(order[axis]);
  }
  assert(seen == mask_of(shape.rank) - 1);
  return shape;
}

static void evaluate_permute(const Node *node, const Array *operands, Array result) {
  const int *order = node->attributes;
  for (int64_t position = 0; position < shape_count(result.shape); position++) {
    int64_t index[MAX_RANK], source[MAX_RANK];
    shape_unravel(result.shape, position, index);
    for (int axis = 0; axis < result.shape.rank; axis++)
      source[order[axis]] = index[axis];
    result.values[position] = operands[0].values[shape_ravel(operands[0].shape, source)];
  }
}

static NodeId permute_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand G_GNUC_UNUSED) {
  const Node *node = graph_node(graph, id);
  int inverse[MAX_RANK] = {0};
  for (int axis = 0; axis < node->shape.rank; axis++)
    inverse[((const int *)node->attributes)[axis]] = axis;
  return op_permute(graph, cotangent, inverse);
}

static void describe_permute(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  for (int axis = 0; axis < node->shape.rank; axis++)
    g_string_append_printf(out, "%s%d", axis ? " " : "", ((const int *)node->attributes)[axis]);
}

static bool permute_index(const Node *node, Shape operand, const Loops *loops G_GNUC_UNUSED,
                          const Affine *index, Affine *source, Split *wanted G_GNUC_UNUSED) {
  for (int axis = 0; axis < operand.rank; axis++)
    source[((const int *)node->attributes)[axis]] = index[axis];
  return true;
}

const Primitive OP_PERMUTE = {"permute",
                              FORM_VIEW,
                              permute_shape,
                              evaluate_permute,
                              permute_gradient,
                              describe_permute,
                              .source_index = permute_index};

NodeId op_permute(Graph *graph, NodeId x, const int *order) {
  int rank = graph_shape(graph, x).rank;
  for (int axis = 0; axis < rank; axis++)
    if (order[axis] != axis)
      return graph_intern(graph, &OP_PERMUTE, &x, 1, order, rank * sizeof(int));
  return x;
}

// ---- broadcast

double array_broadcast_element(Array array, int rank, const int64_t *index) {
  int64_t source[MAX_RANK];
  for (int axis = 0; axis < array.shape.rank; axis++)
    source[axis] = array.shape.size[axis] == 1 ? 0 : index[rank - array.shape.rank + axis];
  return array.values[shape_ravel(array.shape, source)];
}

static Shape broadcast_shape(const Graph *graph, const Node *node) {
  Shape shape = shape_from_attributes(node, 0), joint;
  bool agree = shape_broadcast(shape, operand_shape(graph, node, 0), &joint);
  assert(agree && shape_equal(joint, shape));
  return shape;
}

static void evaluate_broadcast(const Node *node, const Array *operands, Array result) {
  for (int64_t position = 0; position < shape_count(result.shape); position++) {
    int64_t index[MAX_RANK];
    shape_unravel(result.shape, position, index);
    result.values[position] = array_broadcast_element(operands[0], node->shape.rank, index);
  }
}

static NodeId broadcast_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  return op_sum_to(graph, cotangent, operand_shape(graph, graph_node(graph, id), operand));
}

static bool broadcast_index(const Node *node, Shape operand, const Loops *loops G_GNUC_UNUSED,
                            const Affine *index, Affine *source, Split *wanted G_GNUC_UNUSED) {
  affine_broadcast(node->shape, operand, index, source);
  return true;
}

const Primitive OP_BROADCAST = {"broadcast",        FORM_VIEW,          broadcast_shape,
                                evaluate_broadcast, broadcast_gradient, .source_index = broadcast_index};

NodeId op_broadcast(Graph *graph, NodeId x, Shape shape) {
  if (shape_equal(shape, graph_shape(graph, x)))
    return x;
  return graph_intern(graph, &OP_BROADCAST, &x, 1, shape.size, shape.rank * sizeof(int64_t));
}

// ---- slice

static Shape slice_shape(const Graph *graph, const Node *node) {
  const SliceAttributes *slice = node->attributes;
  Shape shape = operand_shape(graph, node, 0);
  int64_t last = slice->start + (slice->count - 1) * slice->step;
  assert(slice->axis < shape.rank && slice->step != 0);
  assert(MIN(slice->start, last) >= 0 && MAX(slice->start, last) < shape.size[slice->axis]);
  shape.size[slice->axis] = slice->count;
  return shape;
}

static void evaluate_slice(const Node *node, const Array *operands, Array result) {
  const SliceAttributes *slice = node->attributes;
  for (int64_t position = 0; position < shape_count(result.shape); position++) {
    int64_t index[MAX_RANK];
    shape_unravel(result.shape, position, index);
    index[slice->axis] = slice->start + slice->step * index[slice->axis];
    result.values[position] = operands[0].values[shape_ravel(operands[0].shape, index)];
  }
}

static NodeId slice_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  const Node *node = graph_node(graph, id);
  const SliceAttributes *slice = node->attributes;
  int axis = (int)slice->axis;
  int64_t last = slice->start + (slice->count - 1) * slice->step;
  NodeId ascending = slice->step < 0 ? op_flip(graph, cotangent, axis) : cotangent;
  return op_pad(graph, op_dilate(graph, ascending, axis, ABS(slice->step)), axis, MIN(slice->start, last),
                operand_shape(graph, node, operand).size[axis] - 1 - MAX(slice->start, last));
}

static void describe_slice(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  const SliceAttributes *slice = node->attributes;
  g_string_append_printf(out, "axis %" PRId64 " from %" PRId64 " by %" PRId64, slice->axis, slice->start,
                         slice->step);
}

static bool slice_index(const Node *node, Shape operand, const Loops *loops G_GNUC_UNUSED,
                        const Affine *index, Affine *source, Split *wanted G_GNUC_UNUSED) {
  const SliceAttributes *slice = node->attributes;
  memcpy(source, index, operand.rank * sizeof *index);
  source[slice->axis] = affine_add((Affine){.offset = slice->start}, slice->step, &index[slice->axis]);
  return true;
}

const Primitive OP_SLICE = {"slice",
                            FORM_VIEW,
                            slice_shape,
                            evaluate_slice,
                            slice_gradient,
                            describe_slice,
                            .source_index = slice_index};

NodeId op_slice(Graph *graph, NodeId x, int axis, int64_t start, int64_t count, int64_t step) {
  SliceAttributes slice = {axis, start, count, count == 1 ? 1 : step};
  if (start == 0 && slice.step == 1 && count == graph_shape(graph, x).size[axis])
    return x;
  return graph_intern(graph, &OP_SLICE, &x, 1, &slice, sizeof slice);
}

NodeId op_flip(Graph *graph, NodeId x, int axis) {
  int64_t size = graph_shape(graph, x).size[axis];
  return op_slice(graph, x, axis, size - 1, size, -1);
}
