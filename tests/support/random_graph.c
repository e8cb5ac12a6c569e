#include "tests/support/random_graph.h"

#include "compiler/autodiff/autodiff.h"
#include "tests/support/oracle.h"

#include <math.h>

enum { OPERATIONS = 14, LARGEST = 12000 };

typedef struct {
  Graph *graph;
  GRand *random;
  VECTOR(NodeId) values, parameters;
} Generator;

static int below(Generator *generator, int64_t limit) {
  return g_rand_int_range(generator->random, 0, (int)limit);
}

static int64_t some_size(Generator *generator) {
  static const int64_t sizes[] = {1, 2, 3, 4, 6, 8, 9, 16, 19, 32};
  return sizes[below(generator, G_N_ELEMENTS(sizes))];
}

// Most operations leave the batch axis alone, as most of a network does.
static int some_axis(Generator *generator, Shape shape) {
  return shape.rank == 1 || below(generator, 8) == 0 ? 0 : 1 + below(generator, shape.rank - 1);
}

static NodeId parameter(Generator *generator, Shape shape) {
  Graph *graph = generator->graph;
  NodeId id = op_variable(graph, arena_printf(graph->arena, "param.p%d", generator->parameters.count),
                          ROLE_PARAMETER, shape);
  VECTOR_PUSH(graph->arena, generator->parameters, id);
  return id;
}

static NodeId scaled(Generator *generator, NodeId x, double factor) {
  return op_binary(generator->graph, SCALAR_MUL, x, op_constant(generator->graph, factor));
}

static NodeId activation(Generator *generator, NodeId x) {
  static const ScalarOp ops[] = {SCALAR_NEG, SCALAR_SIN, SCALAR_TANH, SCALAR_SIGMOID, SCALAR_ERF};
  return op_unary(generator->graph, ops[below(generator, G_N_ELEMENTS(ops))], x);
}

// With an earlier value that broadcasts to it, or else with a new parameter.
static NodeId combination(Generator *generator, NodeId x) {
  static const ScalarOp ops[] = {SCALAR_ADD, SCALAR_SUB, SCALAR_MUL};
  Shape shape = graph_shape(generator->graph, x), joint;
  ScalarOp op = ops[below(generator, G_N_ELEMENTS(ops))];
  for (int tries = 0; tries < 4; tries++) {
    NodeId other = generator->values.items[below(generator, generator->values.count)];
    if (shape_broadcast(shape, graph_shape(generator->graph, other), &joint) && shape_count(joint) <= LARGEST)
      return op_binary(generator->graph, op, other, x);
  }
  for (int axis = 0; axis < shape.rank; axis++)
    shape.size[axis] = below(generator, axis ? 2 : 6) == 1 ? shape.size[axis] : 1;
  return op_binary(generator->graph, op, x, parameter(generator, shape));
}

static NodeId mean(Generator *generator, NodeId x, Mask axes) {
  NodeId sum = op_reduce(generator->graph, COMBINE_SUM, x, axes);
  return scaled(generator, sum,
                (double)shape_count(graph_shape(generator->graph, sum)) /
                    (double)shape_count(graph_shape(generator->graph, x)));
}

static Mask some_axes(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  Mask first = mask_of(some_axis(generator, shape));
  return below(generator, 3) ? first : first | mask_of(some_axis(generator, shape));
}

static NodeId reduction(Generator *generator, NodeId x) {
  return mean(generator, x, some_axes(generator, x));
}

static NodeId normalization(Generator *generator, NodeId x) {
  Graph *graph = generator->graph;
  Mask axes = some_axes(generator, x);
  NodeId centred = op_binary(graph, SCALAR_SUB, x, mean(generator, x, axes));
  NodeId variance = mean(generator, op_binary(graph, SCALAR_MUL, centred, centred), axes);
  return op_binary(
      graph, SCALAR_DIV, centred,
      op_unary(graph, SCALAR_SQRT, op_binary(graph, SCALAR_ADD, variance, op_constant(graph, 0.25))));
}

static NodeId softmax(Generator *generator, NodeId x) {
  Graph *graph = generator->graph;
  Mask axes = some_axes(generator, x);
  NodeId top = op_unary(graph, SCALAR_STOP_GRADIENT, op_reduce(graph, COMBINE_MAX, x, axes));
  NodeId weights = op_unary(graph, SCALAR_EXP, op_binary(graph, SCALAR_SUB, x, top));
  return op_binary(graph, SCALAR_DIV, weights, op_reduce(graph, COMBINE_SUM, weights, axes));
}

static NodeId transposition(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  int order[MAX_RANK] = {0, 1, 2, 3, 4}, a = some_axis(generator, shape), b = some_axis(generator, shape);
  order[a] = b;
  order[b] = a;
  return op_permute(generator->graph, x, order);
}

// Two neighbouring axes become one, which may be cut again elsewhere.
static NodeId regrouping(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  int axis = some_axis(generator, shape);
  if (axis + 1 < shape.rank && shape.rank > 2) {
    shape.size[axis + 1] *= shape.size[axis];
    shape = shape_remove(shape, axis);
  }
  int64_t factor = some_size(generator);
  if (shape.rank < 4 && shape.size[axis] % factor == 0) {
    shape.size[axis] /= factor;
    shape = shape_insert(shape, axis + 1, factor);
  }
  return op_reshape(generator->graph, x, shape);
}

static NodeId repetition(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  int axis = some_axis(generator, shape);
  x = op_reshape(generator->graph, x, shape_insert(shape, axis + 1, 1));
  x = op_broadcast(generator->graph, x, shape_insert(shape, axis + 1, 2));
  shape.size[axis] *= 2;
  return op_reshape(generator->graph, x, shape);
}

static NodeId gating(Generator *generator, NodeId x) {
  Graph *graph = generator->graph;
  int axis = some_axis(generator, graph_shape(graph, x));
  int64_t size = graph_shape(graph, x).size[axis], half = divide_up(size, 2);
  bool strided = below(generator, 3) == 0;
  NodeId gate = op_slice(graph, x, axis, strided ? size - 1 : size - half, half, strided ? -2 : 1);
  return op_binary(graph, SCALAR_MUL, op_slice(graph, x, axis, 0, half, 1), activation(generator, gate));
}

static NodeId joining(Generator *generator, NodeId x) {
  int axis = some_axis(generator, graph_shape(generator->graph, x));
  if (below(generator, 2))
    return op_concat(generator->graph, (NodeId[]){x, activation(generator, x)}, 2, axis);
  int before = below(generator, 3);
  return op_pad(generator->graph, x, axis, before, below(generator, 3));
}

static NodeId linear(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  int axis = some_axis(generator, shape), labels[] = {0, 1, 2, 3, 4}, result[] = {0, 1, 2, 3, 4};
  result[axis] = shape.rank;
  NodeId weight = parameter(generator, SHAPE(some_size(generator), shape.size[axis]));
  NodeId product =
      op_einsum(generator->graph, x, labels, weight, (int[]){shape.rank, axis}, result, shape.rank);
  return scaled(generator, product, 1 / sqrt((double)shape.size[axis]));
}

static NodeId gram(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x);
  if (shape.rank != 3)
    return x;
  NodeId product = op_einsum(generator->graph, x, (int[]){0, 1, 2}, activation(generator, x),
                             (int[]){0, 3, 2}, (int[]){0, 1, 3}, 3);
  return scaled(generator, product, 1 / (double)shape.size[2]);
}

static NodeId convolution(Generator *generator, NodeId x) {
  Shape shape = graph_shape(generator->graph, x), kernel = shape;
  if (shape.rank < 3)
    return x;
  Window windows[MAX_SPACE_RANK];
  kernel.size[0] = some_size(generator);
  kernel.size[1] = shape.size[shape.rank - 1];
  for (int axis = 2; axis < shape.rank; axis++) {
    kernel.size[axis] = 1 + below(generator, 3);
    windows[axis - 2] = (Window){1 + below(generator, 2), 1, 1, 1};
  }
  NodeId y = op_correlate(generator->graph, x, parameter(generator, kernel), windows);
  return scaled(generator, y, sqrt((double)kernel.size[0] / (double)shape_count(kernel)));
}

static NodeId noise(Generator *generator, NodeId x) {
  Graph *graph = generator->graph;
  NodeId step = op_variable(graph, CLOCK_STEP, ROLE_STATE, SCALAR_SHAPE);
  return op_binary(graph, SCALAR_MUL, x,
                   op_random(graph, graph_shape(graph, x), step, step, generator->values.count));
}

static void grow(Generator *generator) {
  static NodeId (*const operations[])(Generator *, NodeId) = {
      activation,    combination, combination, combination, reduction, normalization, softmax,
      transposition, regrouping,  regrouping,  repetition,  gating,    joining,       linear,
      linear,        gram,        convolution, convolution, noise};
  while (generator->values.count <= OPERATIONS) {
    int back = below(generator, 4) ? 0 : below(generator, generator->values.count);
    NodeId x = generator->values.items[generator->values.count - 1 - back];
    NodeId y = operations[below(generator, G_N_ELEMENTS(operations))](generator, x);
    if (y != x && shape_count(graph_shape(generator->graph, y)) <= LARGEST)
      VECTOR_PUSH(generator->graph->arena, generator->values, y);
  }
}

static void add_update(Graph *graph, int number, NodeId weight, NodeId gradient) {
  char *name = arena_printf(graph->arena, "state.momentum%d", number);
  NodeId old = op_variable(graph, name, ROLE_STATE, graph_shape(graph, weight));
  graph_output(graph, arena_printf(graph->arena, "grad.p%d", number), gradient);
  graph_variable(graph, name)->next = op_binary(graph, SCALAR_ADD, old, gradient);
  // Every other update reads old values from elsewhere, which must not have been overwritten.
  NodeId step =
      number % 2 ? op_flip(graph, old, graph_shape(graph, old).rank - 1) : graph_variable(graph, name)->next;
  graph->variables.items[*(const int32_t *)graph_node(graph, weight)->attributes].next =
      op_binary(graph, SCALAR_SUB, weight, step);
}

Graph *random_graph(uint32_t seed) {
  static const int64_t batches[] = {1, 2, 4, 6, 7, 12};
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  Graph *graph = graph_create();
  Generator generator = {graph, .random = random};
  Shape shape = SHAPE(batches[below(&generator, G_N_ELEMENTS(batches))], 0, 0);
  shape.size[1] = some_size(&generator);
  shape.size[2] = some_size(&generator);
  NodeId x = op_variable(graph, "input.x", ROLE_INPUT, shape), loss = op_constant(graph, 0), gradient;
  VECTOR_PUSH(graph->arena, generator.values, x);
  grow(&generator);

  for (int i = OPERATIONS; i > 0; i -= 5) {
    graph_output(graph, arena_printf(graph->arena, "output.value%d", i), generator.values.items[i]);
    loss = op_binary(graph, SCALAR_ADD, loss, weighted_sum(graph, generator.values.items[i]));
  }
  differentiate(graph, loss, &x, 1, &gradient);
  graph_output(graph, "grad.x", gradient);
  for (int i = 0; i < generator.parameters.count; i++) {
    differentiate(graph, loss, &generator.parameters.items[i], 1, &gradient);
    if (gradient != NO_NODE && below(&generator, 4))
      add_update(graph, i, generator.parameters.items[i], gradient);
  }
  return graph;
}
