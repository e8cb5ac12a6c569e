#include "runtime/selftest/op_cases.h"

#include "compiler/autodiff/autodiff.h"

typedef struct {
  Graph *graph;
  int number;
  OpCase built;
} Context;

static NodeId input(Context *context, Shape shape) {
  g_autofree char *name = g_strdup_printf("input.case%d_%d", context->number, context->built.input_count);
  return context->built.inputs[context->built.input_count++] =
             op_variable(context->graph, name, ROLE_INPUT, shape);
}

static NodeId pointwise(Context *context, ScalarOp op) {
  const Shape shapes[] = {SHAPE(3, 5, 37), SHAPE(5, 1), SHAPE(3, 1, 37)};
  Graph *graph = context->graph;
  NodeId operands[MAX_SCALAR_OPERANDS] = {0};
  for (int i = 0; i < SCALAR_INFO[op].operand_count; i++)
    operands[i] = op_binary(graph, SCALAR_MUL, input(context, shapes[i]), op_constant(graph, 2));
  int positive = op == SCALAR_DIV ? 1 : op == SCALAR_SQRT || op == SCALAR_LOG || op == SCALAR_POW ? 0 : -1;
  if (positive >= 0)
    operands[positive] = op_binary(graph, SCALAR_ADD, operands[positive], op_constant(graph, 2.5));
  for (int i = 0; (op == SCALAR_EQUAL && i < 2) || (op == SCALAR_SELECT && i < 1); i++)
    operands[i] = op_unary(graph, SCALAR_FLOOR, operands[i]);
  // Stopping a gradient is meant to disagree with differences, except on a value that is flat anyway.
  if (op == SCALAR_STOP_GRADIENT)
    operands[0] = op_unary(graph, SCALAR_FLOOR, operands[0]);
  return op_pointwise(graph, op, operands);
}

static NodeId iota(Context *context) {
  return op_binary(context->graph, SCALAR_MUL, input(context, SHAPE(3, 41)), op_iota(context->graph, 41));
}

static NodeId random_numbers(Context *context) {
  Graph *graph = context->graph;
  NodeId seed = op_variable(graph, CLOCK_SEED, ROLE_STATE, SCALAR_SHAPE);
  NodeId step = op_variable(graph, CLOCK_STEP, ROLE_STATE, SCALAR_SHAPE);
  return op_binary(graph, SCALAR_ADD, input(context, SHAPE(19, 7)),
                   op_permute(graph, op_random(graph, SHAPE(7, 19), seed, step, -5), (int[]){1, 0}));
}

static NodeId reshape_of_permute(Context *context) {
  NodeId turned = op_permute(context->graph, input(context, SHAPE(4, 15, 7)), (int[]){2, 0, 1});
  return op_reshape(context->graph, turned, SHAPE(10, 42));
}

static NodeId repeat(Context *context) {
  NodeId copies = op_broadcast(context->graph, input(context, SHAPE(11, 1, 9)), SHAPE(2, 11, 3, 9));
  return op_reshape(context->graph, copies, SHAPE(2, 33, 9));
}

static NodeId slices(Context *context) {
  NodeId rows = op_slice(context->graph, input(context, SHAPE(9, 67)), 0, 7, 3, -3);
  return op_slice(context->graph, op_flip(context->graph, rows, 1), 1, 2, 21, 3);
}

static NodeId concat(Context *context) {
  NodeId a = op_unary(context->graph, SCALAR_SIN, input(context, SHAPE(5, 3, 7))),
         b = input(context, SHAPE(5, 3, 18));
  return op_concat(context->graph, (NodeId[]){a, b, a}, 3, 2);
}

static NodeId pad_and_crop(Context *context) {
  NodeId x = op_unary(context->graph, SCALAR_TANH, input(context, SHAPE(7, 5, 13)));
  return op_pad(context->graph, op_pad(context->graph, op_pad(context->graph, x, 0, -2, 1), 1, 2, 0), 2, 3,
                4);
}

static NodeId gather(Context *context) {
  Graph *graph = context->graph;
  NodeId table = input(context, SHAPE(7, 19));
  NodeId rows = op_binary(graph, SCALAR_MUL, input(context, SHAPE(23)), op_constant(graph, 8));
  return op_binary(graph, SCALAR_ADD, op_gather(graph, table, rows),
                   op_reshape(graph, op_gather(graph, input(context, SHAPE(5)), rows), SHAPE(23, 1)));
}

static NodeId scatter(Context *context) {
  Graph *graph = context->graph;
  NodeId values = input(context, SHAPE(23, 3, 11));
  return op_scatter_add(graph, values,
                        op_binary(graph, SCALAR_MUL, input(context, SHAPE(23)), op_constant(graph, 8)), 6);
}

static const struct {
  const char *name;
  NodeId (*build)(Context *context);
} SPECIAL[] = {{"iota", iota},
               {"random", random_numbers},
               {"reshape of permute", reshape_of_permute},
               {"repeat", repeat},
               {"slices", slices},
               {"concat", concat},
               {"pad and crop", pad_and_crop},
               {"gather", gather},
               {"scatter", scatter}};

static const struct {
  const char *name;
  Shape shape;
  Combiner combiner;
  Mask axes;
} REDUCTIONS[] = {
    {"sum of rows", {3, {3, 5, 37}}, COMBINE_SUM, 4},   {"sum of columns", {3, {3, 29, 43}}, COMBINE_SUM, 2},
    {"sum apart", {3, {7, 5, 3}}, COMBINE_SUM, 5},      {"long sum", {2, {4200, 17}}, COMBINE_SUM, 1},
    {"maximum of rows", {2, {5, 151}}, COMBINE_MAX, 2}, {"maximum of columns", {2, {13, 21}}, COMBINE_MAX, 1},
    {"maximum of all", {2, {3, 3}}, COMBINE_MAX, 3},
};

// Labels are letters from a, and size[] has their sizes.
static const struct {
  const char *name, *a, *b, *result;
  int64_t size[5];
} EINSUMS[] = {
    {"matrix product", "ab", "bc", "ac", {29, 17, 53}},
    {"in panels", "ab", "cb", "ac", {31, 9, 128}},
    {"vector by matrix", "a", "ab", "b", {23, 149}},
    {"matrix by vector", "ab", "b", "a", {23, 75}},
    {"attention scores", "abcd", "aecd", "acbe", {3, 7, 2, 5, 19}},
    {"outer product", "a", "b", "ba", {21, 5}},
    {"dot products", "ab", "ab", "a", {5, 45}},
    {"one-sided sum", "abc", "cd", "da", {7, 3, 11, 13}},
    {"long product", "ab", "ac", "bc", {4500, 3, 10}},
};

static const struct {
  const char *name;
  bool transposed;
  Shape field, weight;
  Window windows[MAX_SPACE_RANK];
} CORRELATIONS[] = {
    {"1D", false, {3, {3, 13, 5}}, {3, {19, 5, 3}}, {{1, 1, 1, 1}}},
    {"1D of one channel", false, {3, {2, 37, 1}}, {3, {1, 1, 7}}, {{1, 1, 3, 3}}},
    {"1D strided", false, {3, {3, 14, 6}}, {3, {9, 6, 4}}, {{2, 1, 1, 1}}},
    {"1D with gaps", false, {3, {2, 17, 3}}, {3, {5, 3, 2}}, {{3, 1, 4, 0}}},
    {"1D dilated and strided", false, {3, {2, 19, 3}}, {3, {5, 3, 3}}, {{2, 3, 0, 2}}},
    {"2D", false, {4, {2, 7, 9, 3}}, {4, {10, 3, 3, 2}}, {{1, 2, 2, 2}, {2, 1, 0, 1}}},
    {"3D", false, {5, {1, 3, 6, 5, 2}}, {5, {3, 2, 1, 4, 3}}, {{1, 1, 0, 0}, {2, 1, 1, 1}, {2, 1, 1, 1}}},
    {"transposed", true, {4, {2, 5, 3, 7}}, {4, {7, 9, 4, 3}}, {{2, 1, 1, 1}, {1, 1, 0, 1}}},
};

static NodeId einsum(Context *context, int number) {
  const char *texts[] = {EINSUMS[number].a, EINSUMS[number].b, EINSUMS[number].result};
  int labels[3][MAX_RANK];
  Shape shapes[3] = {0};
  for (int i = 0; i < 3; i++) {
    for (; texts[i][shapes[i].rank]; shapes[i].rank++) {
      labels[i][shapes[i].rank] = texts[i][shapes[i].rank] - 'a';
      shapes[i].size[shapes[i].rank] = EINSUMS[number].size[labels[i][shapes[i].rank]];
    }
  }
  NodeId a = input(context, shapes[0]), b = input(context, shapes[1]);
  return op_einsum(context->graph, a, labels[0], b, labels[1], labels[2], shapes[2].rank);
}

static NodeId correlation(Context *context, int number) {
  NodeId field = input(context, CORRELATIONS[number].field),
         weight = input(context, CORRELATIONS[number].weight);
  return (CORRELATIONS[number].transposed ? op_correlate_transposed : op_correlate)(
      context->graph, field, weight, CORRELATIONS[number].windows);
}

enum {
  FIRST_SPECIAL = REAL_OP_COUNT,
  FIRST_REDUCTION = FIRST_SPECIAL + G_N_ELEMENTS(SPECIAL),
  FIRST_EINSUM = FIRST_REDUCTION + G_N_ELEMENTS(REDUCTIONS),
  FIRST_CORRELATION = FIRST_EINSUM + G_N_ELEMENTS(EINSUMS),
};

int op_case_count(void) {
  return FIRST_CORRELATION + G_N_ELEMENTS(CORRELATIONS);
}

OpCase op_case_build(Graph *graph, int number) {
  Context context = {graph, .number = number};
  OpCase *built = &context.built;
  if (number < FIRST_SPECIAL) {
    built->name = SCALAR_INFO[number].name;
    built->result = pointwise(&context, number);
  } else if (number < FIRST_REDUCTION) {
    built->name = SPECIAL[number - FIRST_SPECIAL].name;
    built->result = SPECIAL[number - FIRST_SPECIAL].build(&context);
  } else if (number < FIRST_EINSUM) {
    int i = number - FIRST_REDUCTION;
    built->name = REDUCTIONS[i].name;
    built->result =
        op_reduce(graph, REDUCTIONS[i].combiner, input(&context, REDUCTIONS[i].shape), REDUCTIONS[i].axes);
  } else if (number < FIRST_CORRELATION) {
    built->name = EINSUMS[number - FIRST_EINSUM].name;
    built->result = einsum(&context, number - FIRST_EINSUM);
  } else {
    built->name = CORRELATIONS[number - FIRST_CORRELATION].name;
    built->result = correlation(&context, number - FIRST_CORRELATION);
  }
  return *built;
}

NodeId weighted_sum(Graph *graph, NodeId value) {
  Shape shape = graph_shape(graph, value);
  NodeId zero = op_constant(graph, 0);
  NodeId uniform = op_random(graph, shape, zero, zero, value);
  NodeId weights = op_binary(graph, SCALAR_SUB, uniform, op_constant(graph, 0.3));
  return op_sum_to(graph, op_binary(graph, SCALAR_MUL, value, weights), SCALAR_SHAPE);
}

void output_gradients(Graph *graph, const char *name, NodeId loss, const NodeId *inputs, int count) {
  g_autofree NodeId *gradients = g_new(NodeId, count);
  differentiate(graph, loss, inputs, count, gradients);
  for (int i = 0; i < count; i++)
    if (gradients[i] != NO_NODE)
      graph_output(graph, arena_printf(graph->arena, "grad.%s.%d", name, i), gradients[i]);
}

Graph *op_cases_graph(void) {
  Graph *graph = graph_create();
  for (int number = 0; number < op_case_count(); number++) {
    OpCase built = op_case_build(graph, number);
    graph_output(graph, arena_printf(graph->arena, "output.%s", built.name), built.result);
    output_gradients(graph, built.name, weighted_sum(graph, built.result), built.inputs, built.input_count);
  }
  return graph;
}
