// Rules for pointwise operations and reductions: fold constants, drop identities, and do as much of the work
// as possible on the smaller operands.
#include "compiler/simplify/rules.h"

#include <float.h>
#include <math.h>

static int64_t count_of(const Graph *graph, NodeId id) {
  return shape_count(graph_shape(graph, id));
}

// The operands of the node if it is that operation; else NULL.
static const NodeId *match(const Graph *graph, NodeId id, ScalarOp op) {
  const Node *node = graph_node(graph, id);
  return node->op == &OP_POINTWISE && *(const ScalarOp *)node->attributes == op ? node->operands : NULL;
}

static bool is_constant(const Graph *graph, NodeId id, double wanted) {
  double value;
  return is_uniform(graph, id, &value) && value == wanted;
}

static NodeId unary(Simplifier *simplifier, ScalarOp op, NodeId x) {
  return simplify_pointwise(simplifier, op, (NodeId[MAX_SCALAR_OPERANDS]){x});
}

static NodeId binary(Simplifier *simplifier, ScalarOp op, NodeId a, NodeId b) {
  return simplify_pointwise(simplifier, op, (NodeId[MAX_SCALAR_OPERANDS]){a, b});
}

// x * s + y * s is (x + y) * s, and likewise for a difference.
static NodeId factor_out(Simplifier *simplifier, ScalarOp op, NodeId a, NodeId b) {
  const Graph *graph = simplifier->graph;
  const NodeId *left = match(graph, a, SCALAR_MUL), *right = match(graph, b, SCALAR_MUL);
  if (!left || !right || !uses_of(simplifier, a).single || !uses_of(simplifier, b).single)
    return NO_NODE;
  for (int i = 0; i < 4; i++) {
    if (left[i / 2] == right[i % 2])
      return binary(simplifier, SCALAR_MUL, binary(simplifier, op, left[1 - i / 2], right[1 - i % 2]),
                    left[i / 2]);
  }
  return NO_NODE;
}

// x * (y * s) is (x * s) * y if x * s is computed anyway. So the gradient of a softmax needs only its result.
static NodeId reuse_product(Simplifier *simplifier, NodeId x, NodeId scaled) {
  const NodeId *inner = match(simplifier->graph, scaled, SCALAR_MUL);
  if (!inner || !uses_of(simplifier, scaled).single ||
      count_of(simplifier->graph, inner[1]) >= count_of(simplifier->graph, x))
    return NO_NODE;
  ScalarOp multiply = SCALAR_MUL;
  NodeId known =
      graph_find(simplifier->graph, &OP_POINTWISE, (NodeId[]){x, inner[1]}, 2, &multiply, sizeof multiply);
  return known == NO_NODE || known == scaled ? NO_NODE
                                             : op_binary(simplifier->graph, SCALAR_MUL, known, inner[0]);
}

static NodeId simplify_add(Simplifier *simplifier, NodeId a, NodeId b) {
  Graph *graph = simplifier->graph;
  if (is_constant(graph, b, 0))
    return a;
  if (a == b)
    return binary(simplifier, SCALAR_MUL, a, op_constant(graph, 2));
  if (match(graph, b, SCALAR_NEG))
    return binary(simplifier, SCALAR_SUB, a, match(graph, b, SCALAR_NEG)[0]);
  if (match(graph, a, SCALAR_NEG))
    return binary(simplifier, SCALAR_SUB, b, match(graph, a, SCALAR_NEG)[0]);
  NodeId factored = factor_out(simplifier, SCALAR_ADD, a, b);
  return factored != NO_NODE ? factored : simplify_disjoint_sum(graph, a, b);
}

static NodeId simplify_subtract(Simplifier *simplifier, NodeId a, NodeId b) {
  Graph *graph = simplifier->graph;
  if (is_constant(graph, b, 0))
    return a;
  if (a == b)
    return op_constant(graph, 0);
  if (is_constant(graph, a, 0))
    return unary(simplifier, SCALAR_NEG, b);
  if (match(graph, b, SCALAR_NEG))
    return binary(simplifier, SCALAR_ADD, a, match(graph, b, SCALAR_NEG)[0]);
  return factor_out(simplifier, SCALAR_SUB, a, b);
}

static NodeId simplify_multiply(Simplifier *simplifier, NodeId a, NodeId b) {
  Graph *graph = simplifier->graph;
  if (is_constant(graph, b, 0) || is_constant(graph, b, 1))
    return is_constant(graph, b, 0) ? b : a;
  // Signs move outward, where sums and subtractions absorb them.
  for (int side = 0; side < 2; side++) {
    const NodeId *negated = match(graph, side ? b : a, SCALAR_NEG);
    if (negated && count_of(graph, negated[0]) >= count_of(graph, side ? a : b))
      return unary(simplifier, SCALAR_NEG, binary(simplifier, SCALAR_MUL, negated[0], side ? a : b));
  }
  // (x * s) * t is x * (s * t) if that product is smaller than x.
  const NodeId *inner = match(graph, a, SCALAR_MUL);
  Shape scales;
  if (inner && uses_of(simplifier, a).single &&
      shape_broadcast(graph_shape(graph, inner[1]), graph_shape(graph, b), &scales) &&
      shape_count(scales) < count_of(graph, inner[0]))
    return binary(simplifier, SCALAR_MUL, inner[0], binary(simplifier, SCALAR_MUL, inner[1], b));
  return reuse_product(simplifier, a, b);
}

static bool is_power_of_two(double value) {
  int exponent;
  return fabs(frexp(value, &exponent)) == 0.5 && abs(exponent) < FLT_MAX_EXP - 2;
}

static NodeId simplify_divide(Simplifier *simplifier, NodeId a, NodeId b) {
  Graph *graph = simplifier->graph;
  double divisor;
  // Other constants have no exact reciprocal, and floor(x / 49) must still be whole at 49.
  if (is_uniform(graph, b, &divisor) && is_power_of_two(divisor))
    return binary(simplifier, SCALAR_MUL, a, op_constant(graph, 1 / divisor));
  if (!is_uniform(graph, b, &divisor) && count_of(graph, b) < count_of(graph, a))
    return binary(simplifier, SCALAR_MUL, a, binary(simplifier, SCALAR_DIV, op_constant(graph, 1), b));
  return NO_NODE;
}

static NodeId apply_identities(Simplifier *simplifier, ScalarOp op, const NodeId *operands) {
  const Graph *graph = simplifier->graph;
  double condition;
  switch (op) {
  case SCALAR_STOP_GRADIENT:
    return operands[0];
  case SCALAR_NEG:
    return match(graph, operands[0], SCALAR_NEG) ? match(graph, operands[0], SCALAR_NEG)[0] : NO_NODE;
  case SCALAR_ADD:
    return simplify_add(simplifier, operands[0], operands[1]);
  case SCALAR_SUB:
    return simplify_subtract(simplifier, operands[0], operands[1]);
  case SCALAR_MUL:
    return simplify_multiply(simplifier, operands[0], operands[1]);
  case SCALAR_DIV:
    return simplify_divide(simplifier, operands[0], operands[1]);
  case SCALAR_SELECT:
    return is_uniform(graph, operands[0], &condition) ? operands[condition != 0 ? 1 : 2] : NO_NODE;
  default:
    return NO_NODE;
  }
}

// Larger operands first, and constants last.
static bool comes_first(const Graph *graph, NodeId a, NodeId b) {
  bool a_constant = graph_node(graph, a)->op == &OP_CONSTANT,
       b_constant = graph_node(graph, b)->op == &OP_CONSTANT;
  if (a_constant != b_constant)
    return b_constant;
  return count_of(graph, a) != count_of(graph, b) ? count_of(graph, a) > count_of(graph, b) : a < b;
}

static NodeId before_broadcast(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  return node->op == &OP_BROADCAST ? node->operands[0] : id;
}

NodeId simplify_pointwise(Simplifier *simplifier, ScalarOp op, const NodeId *operands) {
  Graph *graph = simplifier->graph;
  NodeId small[MAX_SCALAR_OPERANDS] = {0};
  double values[MAX_SCALAR_OPERANDS] = {0};
  Shape shape = SCALAR_SHAPE;
  bool constant = true;
  for (int i = 0; i < SCALAR_INFO[op].operand_count; i++) {
    shape_broadcast(shape, graph_shape(graph, operands[i]), &shape);
    small[i] = before_broadcast(graph, operands[i]);
    constant &= is_uniform(graph, small[i], &values[i]);
  }
  if (constant)
    return op_full(graph, shape, scalar_evaluate(op, values));
  if ((op == SCALAR_ADD || op == SCALAR_MUL) && comes_first(graph, small[1], small[0])) {
    NodeId second = small[0];
    small[0] = small[1];
    small[1] = second;
  }
  NodeId result = apply_identities(simplifier, op, small);
  return op_broadcast(
      graph, before_broadcast(graph, result != NO_NODE ? result : op_pointwise(graph, op, small)), shape);
}

// The axes of a reduction over `rank` axes along which the node, broadcast, really varies.
static Mask varying_axes(const Graph *graph, NodeId id, int rank) {
  Shape shape = graph_shape(graph, id);
  Mask axes = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    axes |= shape.size[axis] > 1 ? mask_of(rank - shape.rank + axis) : 0;
  return axes;
}

// Of x broadcast to `shape`, where x may lack axes of it.
static NodeId sum_of_broadcast(Simplifier *simplifier, NodeId x, Shape shape, Mask axes) {
  Graph *graph = simplifier->graph;
  Mask varying = varying_axes(graph, x, shape.rank);
  double copies = 1;
  for (int axis = 0; axis < shape.rank; axis++) {
    copies *= mask_has(axes & ~varying, axis) ? (double)shape.size[axis] : 1;
    shape.size[axis] = mask_has(axes, axis) ? 1 : shape.size[axis];
  }
  int lacking = shape.rank - graph_shape(graph, x).rank;
  g_assert(lacking >= 0 && lacking <= MAX_RANK);
  ReduceAttributes own = {COMBINE_SUM, (axes & varying) >> lacking};
  NodeId sum =
      binary(simplifier, SCALAR_MUL, simplify_reduce(simplifier, own, x), op_constant(graph, copies));
  return op_broadcast(graph, before_broadcast(graph, sum), shape);
}

NodeId simplify_reduce(Simplifier *simplifier, ReduceAttributes reduce, NodeId x) {
  Graph *graph = simplifier->graph;
  const Node *node = graph_node(graph, x);
  if (reduce.combiner != COMBINE_SUM || !reduce.axes)
    return op_reduce(graph, reduce.combiner, x, reduce.axes);
  if (node->op == &OP_BROADCAST)
    return sum_of_broadcast(simplifier, node->operands[0], node->shape, reduce.axes);
  if (match(graph, x, SCALAR_NEG))
    return unary(simplifier, SCALAR_NEG, simplify_reduce(simplifier, reduce, node->operands[0]));
  // A factor that does not vary along the sum is applied after it.
  if (match(graph, x, SCALAR_MUL) && shape_equal(operand_shape(graph, node, 0), node->shape) &&
      !(varying_axes(graph, node->operands[1], node->shape.rank) & reduce.axes))
    return binary(simplifier, SCALAR_MUL, simplify_reduce(simplifier, reduce, node->operands[0]),
                  node->operands[1]);
  NodeId in_pieces = distribute_sum(simplifier, x, reduce.axes);
  return in_pieces != NO_NODE ? in_pieces : op_reduce(graph, COMBINE_SUM, x, reduce.axes);
}
