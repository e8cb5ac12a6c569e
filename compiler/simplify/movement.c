// Rules for views and joins: collapse chains of views, and keep zeros out of memory.
#include "compiler/simplify/rules.h"

bool is_uniform(const Graph *graph, NodeId id, double *value) {
  const Node *node = graph_node(graph, id);
  if (node->op == &OP_BROADCAST)
    return is_uniform(graph, node->operands[0], value);
  if (node->op == &OP_CONSTANT)
    *value = *(const double *)node->attributes;
  return node->op == &OP_CONSTANT;
}

static NodeId permute_again(Graph *graph, const Node *inner, const int *outer) {
  int order[MAX_RANK] = {0};
  for (int axis = 0; axis < inner->shape.rank; axis++)
    order[axis] = ((const int *)inner->attributes)[outer[axis]];
  return op_permute(graph, inner->operands[0], order);
}

// A slice that lies within one piece of a join needs only that piece.
static NodeId slice_of_join(Graph *graph, const Node *join, SliceAttributes slice) {
  int64_t last = slice.start + (slice.count - 1) * slice.step;
  int piece = 0;
  for (int beyond = join->operand_count; beyond - piece > 1;) {
    int middle = (piece + beyond) / 2;
    *(join->op->slot(graph, join, middle).start <= slice.start ? &piece : &beyond) = middle;
  }
  Slot slot = join->op->slot(graph, join, piece);
  int64_t end = slot.start + operand_shape(graph, join, piece).size[slot.axis];
  if (slot.axis != slice.axis || MIN(slice.start, last) < slot.start || MAX(slice.start, last) >= end)
    return NO_NODE;
  return op_slice(graph, join->operands[piece], slot.axis, slice.start - slot.start, slice.count, slice.step);
}

NodeId simplify_view(Simplifier *simplifier, const Node *like, NodeId x) {
  Graph *graph = simplifier->graph;
  const Node *inner = graph_node(graph, x);
  double value = 0;
  if (is_uniform(graph, x, &value))
    return op_full(graph, like->shape, value);
  if (like->op == &OP_RESHAPE && inner->op == &OP_RESHAPE)
    return op_reshape(graph, inner->operands[0], like->shape);
  if (like->op == &OP_BROADCAST && inner->op == &OP_BROADCAST)
    return op_broadcast(graph, inner->operands[0], like->shape);
  if (like->op == &OP_PERMUTE && inner->op == &OP_PERMUTE)
    return permute_again(graph, inner, like->attributes);
  if (like->op == &OP_SLICE && inner->op->form == FORM_JOIN)
    return slice_of_join(graph, inner, *(const SliceAttributes *)like->attributes);
  return like->op == &OP_SLICE ? distribute_slice(simplifier, x, *(const SliceAttributes *)like->attributes)
                               : NO_NODE;
}

typedef struct {
  NodeId node;
  int64_t start, end;
} Piece;

static void collect_pieces(const Graph *graph, const Node *join, GArray *pieces) {
  for (int i = 0; i < join->operand_count; i++) {
    Slot slot = join->op->slot(graph, join, i);
    Piece piece = {join->operands[i], slot.start, slot.start + operand_shape(graph, join, i).size[slot.axis]};
    double value = 0;
    if (!is_uniform(graph, piece.node, &value) || value != 0)
      g_array_append_val(pieces, piece);
  }
}

static int compare_pieces(gconstpointer left, gconstpointer right) {
  const Piece *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

NodeId simplify_disjoint_sum(Graph *graph, NodeId a, NodeId b) {
  enum { MOST_PIECES = 1024 }; // a long sum makes its join again for each term
  const Node *left = graph_node(graph, a), *right = graph_node(graph, b);
  if (left->op->form != FORM_JOIN || right->op->form != FORM_JOIN || !shape_equal(left->shape, right->shape))
    return NO_NODE;
  int axis = left->op->slot(graph, left, 0).axis;
  if (axis != right->op->slot(graph, right, 0).axis ||
      left->operand_count + right->operand_count > MOST_PIECES)
    return NO_NODE;
  g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
  collect_pieces(graph, left, pieces);
  collect_pieces(graph, right, pieces);
  g_array_sort(pieces, compare_pieces);
  Piece end = {NO_NODE, left->shape.size[axis], 0};
  g_array_append_val(pieces, end);

  g_autofree NodeId *row = g_new(NodeId, 2 * (gsize)pieces->len);
  int count = 0;
  Shape gap = left->shape;
  for (guint i = 0; i < pieces->len; i++) {
    Piece piece = g_array_index(pieces, Piece, i);
    gap.size[axis] = piece.start - (i ? g_array_index(pieces, Piece, i - 1).end : 0);
    if (gap.size[axis] < 0)
      return NO_NODE;
    if (gap.size[axis] > 0)
      row[count++] = op_full(graph, gap, 0);
    if (piece.node != NO_NODE)
      row[count++] = piece.node;
  }
  return op_concat(graph, row, count, axis);
}
