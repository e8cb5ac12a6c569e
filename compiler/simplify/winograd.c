// Winograd's minimal filtering, F(4, 3): along one axis, four results of a window of three taps take six
// products in place of twelve (Lavin and Gray, arXiv:1509.09308). Both operands are evaluated as polynomials
// at six points, multiplied there, and the result is interpolated. The gradient of the taps is the same
// identity read the other way, so it shares the field's transform with the forward pass. Other axes keep
// their windows, which keeps the sums long and the transformed field only half as large again.
#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/simplify.h"
#include "ops/primitives.h"

#include <string.h>

enum { TAPS = 3, RESULTS = 4, POINTS = RESULTS + TAPS - 1 };

// At the points 0, 1, -1, 2, -2 and infinity: a row for each.
typedef double Transform[POINTS][POINTS];
static const Transform OF_FIELD = {{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                                   {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
static const Transform OF_TAPS = {{1. / 4, 0, 0},
                                  {-1. / 6, -1. / 6, -1. / 6},
                                  {-1. / 6, 1. / 6, -1. / 6},
                                  {1. / 24, 1. / 12, 1. / 6},
                                  {1. / 24, -1. / 12, 1. / 6},
                                  {0, 0, 1}};
static const Transform OF_RESULTS = {{1, 0, 0, 0}, {1, 1, 1, 1},   {1, -1, 1, -1},
                                     {1, 2, 4, 8}, {1, -2, 4, -8}, {0, 0, 0, 1}};

// Vectors of multiply-adds that a CPU does in the time that it transforms a number of a field, or a weight,
// which must be transposed too.
static const double COST_FOR_FIELD = 1.5, COST_FOR_WEIGHT = 12;

// The window, and the axis of the other operand that is one of its loops.
typedef struct {
  int side, axis, other_axis;
  bool sums_taps; // or else the positions, as the taps' gradient does
} Filter;

typedef struct {
  const Graph *graph; // the old one
  const bool *varying;
  int lanes;
} Context;

static int result_axis(const Product *product, int loop) {
  for (int axis = 0; axis < product->rank; axis++)
    if (product->result[axis] == loop)
      return axis;
  return -1;
}

// The last axis, since that leaves the others' rows in one run.
static bool find_filter(const Graph *graph, const Product *product, Filter *filter) {
  for (int side = 0; side < 2; side++) {
    for (int axis = graph_shape(graph, product->operand[side]).rank - 1; axis >= 0; axis--) {
      AxisMap map = product->axes[side][axis];
      if (map.tap == NO_LOOP || map.step != 1 || map.tap_step != 1 || map.offset != 0 ||
          product->extent[map.tap] != TAPS)
        continue;
      *filter = (Filter){side, axis, 0, result_axis(product, map.tap) < 0};
      while (product->axes[!side][filter->other_axis].loop != (filter->sums_taps ? map.tap : map.loop))
        filter->other_axis++;
      return true;
    }
  }
  return false;
}

static bool pays(const Graph *graph, const Node *node, const Product *product, Filter filter,
                 bool weights_vary, int lanes) {
  Shape field = graph_shape(graph, product->operand[filter.side]),
        other = graph_shape(graph, product->operand[!filter.side]);
  int64_t positions = product->extent[product->axes[filter.side][filter.axis].loop];
  double left = (double)(divide_up(positions, RESULTS) * POINTS) / (double)(positions * TAPS);
  double results = (double)shape_count(filter.sums_taps ? node->shape : other);
  double weights = (double)shape_count(filter.sums_taps ? other : node->shape);
  double cost = COST_FOR_FIELD * ((double)shape_count(field) + results) +
                (weights_vary ? COST_FOR_WEIGHT : 2) * weights;
  return MAX(MAX(field.rank, other.rank), node->shape.rank) < MAX_RANK &&
         shape_count(field) < MAX_ELEMENTS / 4 && results < (double)MAX_ELEMENTS / 4 &&
         (double)op_product_flops(node) / 2 * (1 - left) / lanes > cost;
}

static bool gains(const Context *context, NodeId id, Filter *filter) {
  const Node *node = graph_node(context->graph, id);
  if (node->op != &OP_CONTRACT)
    return false;
  Product product = product_of(node);
  return find_filter(context->graph, &product, filter) &&
         pays(context->graph, node, &product, *filter,
              context->varying[filter->sums_taps ? node->operands[!filter->side] : id], context->lanes);
}

// ---- Transforms

static NodeId combination(Graph *graph, const NodeId *terms, const double *coefficients, int count,
                          int stride) {
  NodeId sum = NO_NODE;
  for (int i = 0; i < count; i++) {
    double coefficient = coefficients[i * stride];
    if (coefficient == 0)
      continue;
    bool subtracts = coefficient == -1 && sum != NO_NODE;
    NodeId term = op_binary(graph, SCALAR_MUL, terms[i], op_constant(graph, subtracts ? 1 : coefficient));
    sum = sum == NO_NODE ? term : op_binary(graph, subtracts ? SCALAR_SUB : SCALAR_ADD, sum, term);
  }
  return sum;
}

// Turns `blocks` runs of `count` elements along an axis, RESULTS apart, into their values at the points.
// These go along a new axis number `at`; the old one is left counting the blocks.
static NodeId evaluate(Graph *graph, NodeId x, int axis, int count, int64_t blocks, const Transform transform,
                       int at) {
  Shape shape = graph_shape(graph, x);
  x = op_pad(graph, x, axis, 0, MAX((blocks - 1) * RESULTS + count - shape.size[axis], 0));
  shape.size[axis] = blocks;
  NodeId terms[POINTS], values[POINTS];
  for (int i = 0; i < count; i++)
    terms[i] = op_reshape(graph, op_slice(graph, x, axis, i, blocks, RESULTS), shape_insert(shape, at, 1));
  for (int point = 0; point < POINTS; point++)
    values[point] = combination(graph, terms, transform[point], count, 1);
  return op_concat(graph, values, POINTS, at);
}

// Turns the values at the points, along an axis, into `count` coefficients.
static NodeId interpolate(Graph *graph, NodeId x, int axis, int count, const Transform transform) {
  NodeId terms[POINTS], coefficients[RESULTS];
  for (int point = 0; point < POINTS; point++)
    terms[point] = op_slice(graph, x, axis, point, 1, 1);
  for (int i = 0; i < count; i++)
    coefficients[i] = combination(graph, terms, &transform[0][i], POINTS, POINTS);
  return op_concat(graph, coefficients, count, axis);
}

// The taps are joined along the first axis, since along the last they would be interleaved in memory.
static NodeId interpolate_taps(Graph *graph, NodeId x, int axis) {
  int swap[MAX_RANK];
  for (int at = 0; at < MAX_RANK; at++)
    swap[at] = at == 0 ? axis : at == axis ? 0 : at;
  return op_permute(graph, interpolate(graph, op_permute(graph, x, swap), 0, TAPS, OF_TAPS), swap);
}

// ---- The product

static void insert_axis(AxisMap *axes, int at, int loop) {
  memmove(axes + at + 1, axes + at, (MAX_RANK - at - 1) * sizeof *axes);
  axes[at] = plain_axis(loop);
}

// The points come right after a batch, so that each has its own matrix.
static void evaluate_field(Graph *graph, Product *product, int side, int axis, AxisMap window, int count,
                           const Transform transform) {
  int at = MIN(axis, 1);
  product->operand[side] =
      evaluate(graph, product->operand[side], axis, count, product->extent[window.loop], transform, at);
  product->axes[side][axis] = plain_axis(window.loop);
  insert_axis(product->axes[side], at, window.tap);
}

static void evaluate_taps(Graph *graph, Product *product, int side, int axis, AxisMap window) {
  NodeId values = evaluate(graph, product->operand[side], axis, TAPS, 1, OF_TAPS, 0);
  product->operand[side] = op_reshape(graph, values, shape_remove(graph_shape(graph, values), axis + 1));
  AxisMap *axes = product->axes[side];
  memmove(axes + 1, axes, axis * sizeof *axes);
  axes[0] = plain_axis(window.tap);
}

// The loop of the taps comes to count the points, and that of the positions the blocks.
static NodeId filter_minimally(Graph *graph, Product product, Filter filter) {
  AxisMap window = product.axes[filter.side][filter.axis];
  int64_t positions = product.extent[window.loop], blocks = divide_up(positions, RESULTS);
  product.extent[window.loop] = (int32_t)blocks;
  product.extent[window.tap] = POINTS;

  evaluate_field(graph, &product, filter.side, filter.axis, window, POINTS, OF_FIELD);
  if (!filter.sums_taps) {
    evaluate_field(graph, &product, !filter.side, filter.other_axis, window, RESULTS, OF_RESULTS);
    return interpolate_taps(graph, op_contract(graph, &product), result_axis(&product, window.tap));
  }
  evaluate_taps(graph, &product, !filter.side, filter.other_axis, window);
  int axis = result_axis(&product, window.loop);
  memmove(product.result + axis + 2, product.result + axis + 1, (product.rank++ - axis - 1) * sizeof(int));
  product.result[axis + 1] = window.tap;
  NodeId results = interpolate(graph, op_contract(graph, &product), axis + 1, RESULTS, OF_RESULTS);
  Shape shape = shape_remove(graph_shape(graph, results), axis + 1);
  shape.size[axis] *= RESULTS;
  return op_slice(graph, op_reshape(graph, results, shape), axis, 0, positions, 1);
}

static NodeId rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *context) {
  NodeId id = copy_node(graph, like, operands);
  Filter filter;
  return gains(context, old, &filter) ? filter_minimally(graph, product_of(graph_node(graph, id)), filter)
                                      : id;
}

Graph *shorten_convolutions(const Graph *graph, int lanes) {
  g_autoptr(Arena) arena = arena_create();
  Context context = {graph, graph_find_varying(graph, arena), lanes};
  for (NodeId id = 0; id < graph->nodes.count; id++)
    if (gains(&context, id, &(Filter){0}))
      return rebuild(graph, NULL, rewrite, &context);
  return NULL;
}
