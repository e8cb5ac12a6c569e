// Products in bfloat16 on a CPU, whose dot product instruction takes two neighbouring terms of a sum from
// each 32-bit lane. So both operands are rounded and paired along one summed axis, and the sum becomes half
// as long. To all later passes a pair is one more kind of float: it is laid out, packed and tiled like any
// other.
#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/simplify.h"
#include "ops/primitives.h"

// Multiply-adds saved that repay the rounding of one number.
static const double COST_OF_ROUNDING = 16;

typedef struct {
  const Graph *graph; // the old one
  const bool *varying;
  int lanes;
} Context;

static int plain_axis_of(const Graph *graph, const Product *product, int side, int loop) {
  for (int axis = 0; axis < graph_shape(graph, product->operand[side]).rank; axis++)
    if (product->axes[side][axis].loop == loop && product->axes[side][axis].tap == NO_LOOP)
      return axis;
  return -1;
}

// The last that will do. The first axis of both operands is most likely the batch, whose samples must stay
// apart.
static int loop_to_pair(const Graph *graph, const Product *product) {
  Shape shape = graph_shape(graph, product->operand[0]);
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    AxisMap map = product->axes[0][axis];
    int other = plain_axis_of(graph, product, 1, map.loop);
    if (map.tap == NO_LOOP && map.loop >= product->rank && other >= 0 && axis + other > 0 &&
        shape.size[axis] % 2 == 0)
      return map.loop;
  }
  return NO_LOOP;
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

// Partners lie up to a vector apart, so that pairing them takes no shuffle.
static NodeId pair_along(Graph *graph, NodeId x, int axis, int lanes) {
  Shape shape = graph_shape(graph, x);
  int64_t half = shape.size[axis] /= 2, gap = MIN(half & -half, lanes);
  Shape runs = shape_insert(shape_insert(shape, axis + 1, gap), axis + 1, 2);
  runs.size[axis] = half / gap;
  x = op_reshape(graph, x, runs);
  NodeId pairs = op_binary(graph, SCALAR_PAIR, op_slice(graph, x, axis + 1, 0, 1, 1),
                           op_slice(graph, x, axis + 1, 1, 1, 1));
  return op_reshape(graph, pairs, shape);
}

static NodeId rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *data) {
  const Context *context = data;
  NodeId id = copy_node(graph, like, operands);
  if (like->op != &OP_CONTRACT || !context->varying[old] || !pays(context, like))
    return id;
  Product product = product_of(graph_node(graph, id));
  int loop = loop_to_pair(graph, &product);
  if (loop == NO_LOOP || product.terms != TERMS_PLAIN)
    return id;
  for (int side = 0; side < 2; side++)
    product.operand[side] =
        pair_along(graph, product.operand[side], plain_axis_of(graph, &product, side, loop), context->lanes);
  product.extent[loop] /= 2;
  product.terms = TERMS_PAIRED;
  return op_contract(graph, &product);
}

Graph *pair_terms(const Graph *graph, int lanes) {
  g_autoptr(Arena) arena = arena_create();
  return rebuild(graph, NULL, rewrite, &(Context){graph, graph_find_varying(graph, arena), lanes});
}
