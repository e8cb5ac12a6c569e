// The scalar operations, applied to each element of operands that broadcast.
#include "ops/primitives.h"

#include <assert.h>
#include <math.h>

double scalar_evaluate(ScalarOp op, const double *operands) {
  double a = operands[0], b = SCALAR_INFO[op].operand_count > 1 ? operands[1] : 0;
  // clang-format off
  switch (op) {
  case SCALAR_NEG:           return -a;
  case SCALAR_ABS:           return fabs(a);
  case SCALAR_FLOOR:         return floor(a);
  case SCALAR_SQRT:          return sqrt(a);
  case SCALAR_EXP:           return exp(a);
  case SCALAR_LOG:           return log(a);
  case SCALAR_SIN:           return sin(a);
  case SCALAR_COS:           return cos(a);
  case SCALAR_TANH:          return tanh(a);
  case SCALAR_ERF:           return erf(a);
  case SCALAR_SIGMOID:       return 1 / (1 + exp(-a));
  case SCALAR_STOP_GRADIENT: return a;
  case SCALAR_ADD:           return a + b;
  case SCALAR_SUB:           return a - b;
  case SCALAR_MUL:           return a * b;
  case SCALAR_DIV:           return a / b;
  case SCALAR_POW:           return pow(a, b);
  case SCALAR_MAX:           return a < b ? b : a;
  case SCALAR_MIN:           return b < a ? b : a;
  case SCALAR_LESS:          return a < b;
  case SCALAR_LESS_EQUAL:    return a <= b;
  case SCALAR_EQUAL:         return a == b;
  case SCALAR_SELECT:        return a != 0 ? b : operands[2];
  case SCALAR_PAIR:
  case SCALAR_DOT:           break;

  }
  // clang-format on
  g_assert_not_reached();
}

static NodeId times(Graph *graph, NodeId a, NodeId b) {
  return op_binary(graph, SCALAR_MUL, a, b);
}

static NodeId scaled(Graph *graph, double factor, NodeId x) {
  return times(graph, x, op_constant(graph, factor));
}

static NodeId one_minus(Graph *graph, NodeId x) {
  return op_binary(graph, SCALAR_SUB, op_constant(graph, 1), x);
}

static NodeId less(Graph *graph, NodeId a, NodeId b) {
  return op_binary(graph, SCALAR_LESS, a, b);
}

// The gradient g goes to the first of two alternatives where `first_wins`, and to the second elsewhere.
static NodeId routed(Graph *graph, NodeId first_wins, bool to_first, NodeId g) {
  NodeId zero = op_constant(graph, 0);
  return op_select(graph, first_wins, to_first ? g : zero, to_first ? zero : g);
}

static NodeId power_gradient(Graph *graph, NodeId base, NodeId exponent, NodeId y, int operand) {
  NodeId one = op_constant(graph, 1);
  if (operand == 0)
    return times(graph, exponent,
                 op_binary(graph, SCALAR_POW, base, op_binary(graph, SCALAR_SUB, exponent, one)));
  // At a base of zero the power is flat in its exponent, and the logarithm must not make that a NaN.
  return times(graph, y, op_unary(graph, SCALAR_LOG, op_select(graph, base, base, one)));
}

// The gradient g times the derivative of y = op(a, b, ...), before broadcast axes are summed.
static NodeId chain(Graph *graph, NodeId y, NodeId g, int operand) {
  const Node *node = graph_node(graph, y);
  NodeId a = node->operands[0], b = node->operand_count > 1 ? node->operands[1] : NO_NODE;
  switch (*(const ScalarOp *)node->attributes) {
  case SCALAR_NEG:
    return op_unary(graph, SCALAR_NEG, g);
  case SCALAR_ABS: {
    NodeId zero = op_constant(graph, 0);
    return times(graph, g, op_binary(graph, SCALAR_SUB, less(graph, zero, a), less(graph, a, zero)));
  }
  case SCALAR_SQRT:
    return op_binary(graph, SCALAR_DIV, scaled(graph, 0.5, g), y);
  case SCALAR_EXP:
    return times(graph, g, y);
  case SCALAR_LOG:
    return op_binary(graph, SCALAR_DIV, g, a);
  case SCALAR_SIN:
    return times(graph, g, op_unary(graph, SCALAR_COS, a));
  case SCALAR_COS:
    return op_unary(graph, SCALAR_NEG, times(graph, g, op_unary(graph, SCALAR_SIN, a)));
  case SCALAR_TANH:
    return times(graph, g, one_minus(graph, times(graph, y, y)));
  case SCALAR_ERF: {
    NodeId bell = op_unary(graph, SCALAR_EXP, op_unary(graph, SCALAR_NEG, times(graph, a, a)));
    return times(graph, g, scaled(graph, M_2_SQRTPI, bell));
  }
  case SCALAR_SIGMOID:
    return times(graph, g, times(graph, y, one_minus(graph, y)));
  case SCALAR_ADD:
    return g;
  case SCALAR_SUB:
    return operand == 0 ? g : op_unary(graph, SCALAR_NEG, g);
  case SCALAR_MUL:
    return times(graph, g, operand == 0 ? b : a);
  case SCALAR_DIV:
    return op_binary(graph, SCALAR_DIV, operand == 0 ? g : op_unary(graph, SCALAR_NEG, times(graph, g, y)),
                     b);
  case SCALAR_POW:
    return times(graph, g, power_gradient(graph, a, b, y, operand));
  // A tie goes to the second operand, so that max(x, 0) has PyTorch's ReLU gradient at zero.
  case SCALAR_MAX:
    return routed(graph, less(graph, b, a), operand == 0, g);
  case SCALAR_MIN:
    return routed(graph, less(graph, a, b), operand == 0, g);
  case SCALAR_SELECT:
    return operand == 0 ? NO_NODE : routed(graph, a, operand == 1, g);
  case SCALAR_FLOOR:
  case SCALAR_STOP_GRADIENT:
  case SCALAR_LESS:
  case SCALAR_LESS_EQUAL:
  case SCALAR_EQUAL:
  case SCALAR_PAIR:
  case SCALAR_DOT:
    return NO_NODE;
  }
  g_assert_not_reached();
}

static NodeId pointwise_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  NodeId full = chain(graph, id, cotangent, operand);
  return full == NO_NODE ? NO_NODE
                         : op_sum_to(graph, full, operand_shape(graph, graph_node(graph, id), operand));
}

static Shape pointwise_shape(const Graph *graph, const Node *node) {
  Shape shape = SCALAR_SHAPE;
  for (int i = 0; i < node->operand_count; i++) {
    bool agree = shape_broadcast(shape, operand_shape(graph, node, i), &shape);
    assert(agree);
  }
  return shape;
}

static void evaluate_pointwise(const Node *node, const Array *operands, Array result) {
  for (int64_t position = 0; position < shape_count(result.shape); position++) {
    int64_t index[MAX_RANK];
    double values[MAX_SCALAR_OPERANDS] = {0};
    shape_unravel(result.shape, position, index);
    for (int i = 0; i < node->operand_count; i++)
      values[i] = array_broadcast_element(operands[i], result.shape.rank, index);
    result.values[position] = scalar_evaluate(*(const ScalarOp *)node->attributes, values);
  }
}

static void describe_pointwise(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  g_string_append(out, SCALAR_INFO[*(const ScalarOp *)node->attributes].name);
}

const Primitive OP_POINTWISE = {"pointwise",        FORM_POINTWISE,     pointwise_shape,
                                evaluate_pointwise, pointwise_gradient, .describe = describe_pointwise};

NodeId op_pointwise(Graph *graph, ScalarOp op, const NodeId *operands) {
  return graph_intern(graph, &OP_POINTWISE, operands, SCALAR_INFO[op].operand_count, &op, sizeof op);
}

NodeId op_unary(Graph *graph, ScalarOp op, NodeId x) {
  assert(SCALAR_INFO[op].operand_count == 1);
  return op_pointwise(graph, op, &x);
}

NodeId op_binary(Graph *graph, ScalarOp op, NodeId a, NodeId b) {
  assert(SCALAR_INFO[op].operand_count == 2);
  return op_pointwise(graph, op, (NodeId[]){a, b});
}

NodeId op_select(Graph *graph, NodeId condition, NodeId if_true, NodeId if_false) {
  return op_pointwise(graph, SCALAR_SELECT, (NodeId[]){condition, if_true, if_false});
}
