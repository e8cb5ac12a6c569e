// Products in bfloat16 on a CPU, whose dot product instruction takes two neighbouring terms of a sum from
// each 32-bit lane. So both operands are rounded and paired along one summed axis, and the sum becomes half
// as long. To all later passes a pair is one more kind of float: it is laid out, packed and tiled like any
// other.
#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/simplify.h"
#include "ops/primitives.h"

// Multiply-adds saved that repay the rounding of one number.
static const double COST_OF_ROUNDING = 4;

typedef struct {
  const Graph *graph; // the old one
  const bool *varying;
  int lanes;
} Context;

static int axis_of(const Graph *graph, const Product *product, int side, int loop) {
  for (int axis = 0; axis < graph_shape(graph, product->operand[side]).rank; axis++)
    if (product->axes[side][axis].loop == loop)
      return axis;
  return -1;
}

typedef struct {
  int loop, axis[2];
  bool windowed;
} Pairing;

// The last plain loop that will do, or else the first of a window. The first axis of both operands is most
// likely the batch, whose samples must stay apart.
static Pairing choose_pairing(const Graph *graph, const Product *product) {
  Pairing best = {.loop = NO_LOOP};
  for (int axis = 0; axis < graph_shape(graph, product->operand[0]).rank; axis++) {
    int loop = product->axes[0][axis].loop, other = axis_of(graph, product, 1, loop);
    if (loop < product->rank || other < 0 || axis + other == 0 || product->extent[loop] % 2)
      continue;
    bool windowed = product->axes[0][axis].tap != NO_LOOP || product->axes[1][other].tap != NO_LOOP;
    best = !windowed || best.loop == NO_LOOP ? (Pairing){loop, {axis, other}, windowed} : best;
  }
  return best;
}

static bool pays(const Context *context, const Node *node) {
  double rounded = 0;
  for (int side = 0; side < 2; side++) {
    Shape shape = operand_shape(context->graph, node, side);
    if (shape.rank + 2 > MAX_RANK)
      return false;
    rounded += context->varying[node->operands[side]] ? (double)shape_count(shape) : 0;
  }
  return (double)op_product_flops(node) / 4 > COST_OF_ROUNDING * rounded;
}

// Along a last axis partners lie up to a vector apart, so that pairing them takes no shuffle. Along another
// they are neighbours, so that any band of rows holds both.
static NodeId pair_along(Graph *graph, NodeId x, int axis, int farthest) {
  Shape shape = graph_shape(graph, x);
  int64_t half = shape.size[axis] /= 2, gap = MIN(half & -half, farthest);
  Shape runs = shape_insert(shape_insert(shape, axis + 1, gap), axis + 1, 2);
  runs.size[axis] = half / gap;
  x = op_reshape(graph, x, runs);
  NodeId pairs = op_binary(graph, SCALAR_PAIR, op_slice(graph, x, axis + 1, 0, 1, 1),
                           op_slice(graph, x, axis + 1, 1, 1, 1));
  return op_reshape(graph, pairs, shape);
}

// Partners lie half the loop apart, so that a window finds its neighbours paired alike.
static NodeId pair_halves(Graph *graph, NodeId x, int axis, int64_t distance) {
  int64_t count = graph_shape(graph, x).size[axis] - distance;
  return op_binary(graph, SCALAR_PAIR, op_slice(graph, x, axis, 0, count, 1),
                   op_slice(graph, x, axis, distance, count, 1));
}

static NodeId rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *data) {
  const Context *context = data;
  NodeId id = copy_node(graph, like, operands);
  if (like->op != &OP_CONTRACT || !context->varying[old] || !pays(context, like))
    return id;
  Product product = product_of(graph_node(graph, id));
  Pairing pairing = choose_pairing(graph, &product);
  if (pairing.loop == NO_LOOP)
    return id;
  int64_t half = product.extent[pairing.loop] /= 2;
  int farthest = 1;
  for (int side = 0; side < 2; side++)
    if (pairing.axis[side] == graph_shape(graph, product.operand[side]).rank - 1)
      farthest = context->lanes;
  for (int side = 0; side < 2; side++) {
    int axis = pairing.axis[side];
    product.operand[side] = pairing.windowed ? pair_halves(graph, product.operand[side], axis,
                                                           half * product.axes[side][axis].step)
                                             : pair_along(graph, product.operand[side], axis, farthest);
  }
  product.paired = true;
  return op_contract(graph, &product);
}

Graph *pair_terms(const Graph *graph, int lanes) {
  g_autoptr(Arena) arena = arena_create();
  return rebuild(graph, NULL, rewrite, &(Context){graph, graph_find_varying(graph, arena), lanes});
}
