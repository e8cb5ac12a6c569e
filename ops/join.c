// Joins: operands side by side along one axis. Their producers write straight into the joined buffer.
#include "ops/primitives.h"

#include <assert.h>
#include <inttypes.h>

typedef struct {
  int64_t axis, before, after; // a concatenation has no margins
  int64_t start[];             // of each operand
} JoinAttributes;

static Shape join_shape(const Graph *graph, const Node *node) {
  const JoinAttributes *join = node->attributes;
  int axis = (int)join->axis;
  Shape shape = operand_shape(graph, node, 0);
  assert(axis < shape.rank && join->before >= 0 && join->after >= 0);
  shape.size[axis] = join->before + join->after;
  for (int i = 0; i < node->operand_count; i++) {
    Shape piece = operand_shape(graph, node, i);
    assert(shape_equal(shape_remove(piece, axis), shape_remove(shape, axis)));
    shape.size[axis] += piece.size[axis];
  }
  return shape;
}

static void evaluate_join(const Node *node, const Array *operands, Array result) {
  const JoinAttributes *join = node->attributes;
  for (int i = 0; i < node->operand_count; i++) {
    for (int64_t position = 0; position < shape_count(operands[i].shape); position++) {
      int64_t index[MAX_RANK];
      shape_unravel(operands[i].shape, position, index);
      index[join->axis] += join->start[i];
      result.values[shape_ravel(result.shape, index)] = operands[i].values[position];
    }
  }
}

static Slot join_slot(const Graph *graph G_GNUC_UNUSED, const Node *node, int operand) {
  const JoinAttributes *join = node->attributes;
  return (Slot){(int)join->axis, join->start[operand]};
}

static NodeId join_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  const Node *node = graph_node(graph, id);
  Slot slot = join_slot(graph, node, operand);
  return op_slice(graph, cotangent, slot.axis, slot.start,
                  operand_shape(graph, node, operand).size[slot.axis], 1);
}

static void describe_join(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  const JoinAttributes *join = node->attributes;
  g_string_append_printf(out, "axis %" PRId64, join->axis);
  if (join->before || join->after)
    g_string_append_printf(out, " by %" PRId64 " and %" PRId64, join->before, join->after);
}

const Primitive OP_CONCAT = {"concat",      FORM_JOIN,     join_shape,       evaluate_join,
                             join_gradient, describe_join, .slot = join_slot};
const Primitive OP_PAD = {"pad",         FORM_JOIN,     join_shape,       evaluate_join,
                          join_gradient, describe_join, .slot = join_slot};

static NodeId intern_join(Graph *graph, const Primitive *op, const NodeId *pieces, int count,
                          JoinAttributes head) {
  size_t bytes = sizeof head + count * sizeof(int64_t);
  g_autofree JoinAttributes *join = g_malloc(bytes);
  *join = head;
  for (int64_t i = 0, start = head.before; i < count;
       start += graph_shape(graph, pieces[i++]).size[head.axis])
    join->start[i] = start;
  return graph_intern(graph, op, pieces, count, join, bytes);
}

NodeId op_concat(Graph *graph, const NodeId *pieces, int count, int axis) {
  return count == 1 ? pieces[0]
                    : intern_join(graph, &OP_CONCAT, pieces, count, (JoinAttributes){.axis = axis});
}

NodeId op_pad(Graph *graph, NodeId x, int axis, int64_t before, int64_t after) {
  Shape shape = graph_shape(graph, x);
  int64_t kept = shape.size[axis] + MIN(before, 0) + MIN(after, 0);
  if (kept <= 0) {
    shape.size[axis] += before + after;
    return op_full(graph, shape, 0);
  }
  x = op_slice(graph, x, axis, MAX(-before, 0), kept, 1);
  JoinAttributes join = {axis, MAX(before, 0), MAX(after, 0)};
  return join.before || join.after ? intern_join(graph, &OP_PAD, &x, 1, join) : x;
}

NodeId op_dilate(Graph *graph, NodeId x, int axis, int64_t factor) {
  if (factor == 1)
    return x;
  // Four axes hold any tensor, whatever its own rank.
  Shape shape = graph_shape(graph, x), spread = SHAPE(1, shape.size[axis], 1, 1);
  for (int other = 0; other < shape.rank; other++)
    if (other != axis)
      spread.size[other < axis ? 0 : 3] *= shape.size[other];
  NodeId spaced = op_pad(graph, op_reshape(graph, x, spread), 2, 0, factor - 1);
  shape.size[axis] *= factor;
  return op_pad(graph, op_reshape(graph, spaced, shape), axis, 0, 1 - factor);
}
