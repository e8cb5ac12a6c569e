// Reading and adding rows of a table at indices that are known only at run time.
#include "ops/primitives.h"

#include <assert.h>

// Clamping keeps a bad index from reaching memory outside the table.
static int64_t clamped_row(double row, int64_t row_count) {
  return row >= (double)row_count ? row_count - 1 : row > 0 ? (int64_t)row : 0;
}

static int64_t row_length(Shape table) {
  return shape_count(table) / table.size[0];
}

// ---- gather

static Shape gather_shape(const Graph *graph, const Node *node) {
  Shape shape = operand_shape(graph, node, 0), rows = operand_shape(graph, node, 1);
  assert(shape.rank >= 1 && rows.rank == 1);
  shape.size[0] = rows.size[0];
  return shape;
}

static void evaluate_gather(const Node *node, const Array *operands, Array result) {
  int64_t length = row_length(node->shape);
  for (int64_t i = 0; i < result.shape.size[0]; i++) {
    int64_t row = clamped_row(operands[1].values[i], operands[0].shape.size[0]);
    for (int64_t j = 0; j < length; j++)
      result.values[i * length + j] = operands[0].values[row * length + j];
  }
}

static NodeId gather_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  const Node *node = graph_node(graph, id);
  if (operand == 1)
    return NO_NODE;
  return op_scatter_add(graph, cotangent, node->operands[1], operand_shape(graph, node, 0).size[0]);
}

const Primitive OP_GATHER = {"gather", FORM_GATHER, gather_shape, evaluate_gather,
                             .gradient = gather_gradient};

NodeId op_gather(Graph *graph, NodeId table, NodeId rows) {
  return graph_intern(graph, &OP_GATHER, (NodeId[]){table, rows}, 2, NULL, 0);
}

// ---- scatter_add

static Shape scatter_shape(const Graph *graph, const Node *node) {
  Shape shape = operand_shape(graph, node, 0);
  assert(shape.rank >= 1 && shape_equal(operand_shape(graph, node, 1), SHAPE(shape.size[0])));
  shape.size[0] = *(const int64_t *)node->attributes;
  return shape;
}

static void evaluate_scatter(const Node *node, const Array *operands, Array result) {
  int64_t length = row_length(node->shape);
  for (int64_t i = 0; i < operands[0].shape.size[0]; i++) {
    int64_t row = clamped_row(operands[1].values[i], result.shape.size[0]);
    for (int64_t j = 0; j < length; j++)
      result.values[row * length + j] += operands[0].values[i * length + j];
  }
}

static NodeId scatter_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  return operand == 1 ? NO_NODE : op_gather(graph, cotangent, graph_node(graph, id)->operands[1]);
}

const Primitive OP_SCATTER_ADD = {"scatter_add", FORM_SCATTER, scatter_shape, evaluate_scatter,
                                  .gradient = scatter_gradient};

NodeId op_scatter_add(Graph *graph, NodeId values, NodeId rows, int64_t row_count) {
  return graph_intern(graph, &OP_SCATTER_ADD, (NodeId[]){values, rows}, 2, &row_count, sizeof row_count);
}
