// Rules that cut one wide product into the products that its users really want. A fused projection that is
// only ever split, such as attention's, becomes one product for each piece, and so does its gradient. Each
// piece can then live and die on its own, in a cache or on chip.
#include "compiler/simplify/rules.h"

// Smaller tensors stay in cache whole, and narrower pieces would waste lanes.
enum { SMALLEST_TENSOR = 1 << 16, NARROWEST_PIECE = 32 };

static bool is_worth_cutting(Shape whole, int64_t width) {
  return shape_count(whole) >= SMALLEST_TENSOR && width >= NARROWEST_PIECE;
}

// The product over `count` trips of a loop only. False if the loop is part of a window.
static bool narrow_product(Graph *graph, Product *product, int loop, int64_t start, int64_t count,
                           int skipped_side) {
  for (int side = 0; side < 2; side++) {
    for (int axis = 0; axis < graph_shape(graph, product->operand[side]).rank; axis++) {
      AxisMap map = product->axes[side][axis];
      if (map.tap != NO_LOOP && (map.loop == loop || map.tap == loop))
        return false;
      if (map.loop == loop && side != skipped_side)
        product->operand[side] = op_slice(graph, product->operand[side], axis, start, count, 1);
    }
  }
  product->extent[loop] = (int32_t)count;
  return true;
}

// Of a product, or of a sum such as a product plus its bias.
static NodeId slice_within(Simplifier *simplifier, NodeId id, SliceAttributes slice) {
  Graph *graph = simplifier->graph;
  const Node *node = graph_node(graph, id);
  if (node->op == &OP_CONTRACT) {
    Product product = product_of(node);
    return narrow_product(graph, &product, (int)slice.axis, slice.start, slice.count, -1)
               ? op_contract(graph, &product)
               : NO_NODE;
  }
  if (node->op != &OP_POINTWISE || *(const ScalarOp *)node->attributes != SCALAR_ADD ||
      !uses_of(simplifier, node->operands[0]).single ||
      !shape_equal(operand_shape(graph, node, 0), node->shape))
    return NO_NODE;
  NodeId first = slice_within(simplifier, node->operands[0], slice), second = node->operands[1];
  int axis = (int)slice.axis - (node->shape.rank - graph_shape(graph, second).rank);
  if (axis >= 0 && graph_shape(graph, second).size[axis] > 1)
    second = op_slice(graph, second, axis, slice.start, slice.count, 1);
  return first == NO_NODE ? NO_NODE : op_binary(graph, SCALAR_ADD, first, second);
}

NodeId distribute_slice(Simplifier *simplifier, NodeId x, SliceAttributes slice) {
  bool applies = uses_of(simplifier, x).only_split && slice.step == 1 &&
                 is_worth_cutting(graph_shape(simplifier->graph, x), slice.count);
  return applies ? slice_within(simplifier, x, slice) : NO_NODE;
}

// The axis of a concatenation that nothing needs whole; else -1.
static int separable_axis(const Simplifier *simplifier, NodeId id) {
  const Graph *graph = simplifier->graph;
  const Node *node = graph_node(graph, id);
  if (node->op != &OP_CONCAT || !uses_of(simplifier, id).only_summed)
    return -1;
  int axis = node->op->slot(graph, node, 0).axis;
  for (int i = 0; i < node->operand_count; i++)
    if (!is_worth_cutting(node->shape, operand_shape(graph, node, i).size[axis]))
      return -1;
  return axis;
}

// The pieces' results side by side along `axis`, or if that is -1, their sum.
static NodeId assemble(Graph *graph, const NodeId *results, int count, int axis) {
  if (axis >= 0)
    return op_concat(graph, results, count, axis);
  NodeId sum = results[0];
  for (int i = 1; i < count; i++)
    sum = op_binary(graph, SCALAR_ADD, sum, results[i]);
  return sum;
}

static NodeId distribute_side(Simplifier *simplifier, const Product *product, int side) {
  Graph *graph = simplifier->graph;
  int axis = separable_axis(simplifier, product->operand[side]);
  if (axis < 0)
    return NO_NODE;
  const Node *concat = graph_node(graph, product->operand[side]);
  int loop = product->axes[side][axis].loop;
  g_autofree NodeId *results = g_new0(NodeId, concat->operand_count);
  for (int i = 0; i < concat->operand_count; i++) {
    Product piece = *product;
    piece.operand[side] = concat->operands[i];
    if (!narrow_product(graph, &piece, loop, concat->op->slot(graph, concat, i).start,
                        operand_shape(graph, concat, i).size[axis], side))
      return NO_NODE;
    results[i] = op_contract(graph, &piece);
  }
  return assemble(graph, results, concat->operand_count, loop < product->rank ? loop : -1);
}

NodeId distribute_product(Simplifier *simplifier, const Product *product) {
  NodeId result = distribute_side(simplifier, product, 0);
  return result != NO_NODE ? result : distribute_side(simplifier, product, 1);
}

NodeId distribute_sum(Simplifier *simplifier, NodeId x, Mask axes) {
  Graph *graph = simplifier->graph;
  int axis = separable_axis(simplifier, x);
  if (axis < 0)
    return NO_NODE;
  const Node *concat = graph_node(graph, x);
  g_autofree NodeId *results = g_new0(NodeId, concat->operand_count);
  for (int i = 0; i < concat->operand_count; i++)
    results[i] = op_reduce(graph, COMBINE_SUM, concat->operands[i], axes);
  return assemble(graph, results, concat->operand_count, mask_has(axes, axis) ? -1 : axis);
}
