#include "runtime/selftest/layer_cases.h"

#include "runtime/selftest/op_cases.h"

#include <math.h>

// Labels of axes.
enum { SAMPLE, POINT, OTHER_POINT, HEAD, FEATURE, CHANNEL };

#define AXES(...) ((const int[]){__VA_ARGS__})

static NodeId scaled(Graph *graph, NodeId x, double factor) {
  return op_binary(graph, SCALAR_MUL, x, op_constant(graph, factor));
}

// Scaled so that values stay near 1, and softmax is neither flat nor sharp.
static NodeId weight(Graph *graph, const char *name, Shape shape, int64_t terms) {
  return scaled(graph, op_variable(graph, name, ROLE_INPUT, shape), sqrt(3 / (double)terms));
}

// ---- Fused layers

enum { SAMPLES = 3, POINTS = 40, INPUT_CHANNELS = 6, TAPS = 3, HEADS = 2, FEATURES = 16, CHANNELS = 32 };

static NodeId along_rows(Graph *graph, Combiner combiner, NodeId x) {
  return op_reduce(graph, combiner, x, mask_of(graph_shape(graph, x).rank - 1));
}

static NodeId normalize(Graph *graph, NodeId x) {
  NodeId centred =
      op_binary(graph, SCALAR_SUB, x, scaled(graph, along_rows(graph, COMBINE_SUM, x), 1.0 / CHANNELS));
  NodeId variance = scaled(
      graph, along_rows(graph, COMBINE_SUM, op_binary(graph, SCALAR_MUL, centred, centred)), 1.0 / CHANNELS);
  return op_binary(
      graph, SCALAR_DIV, centred,
      op_unary(graph, SCALAR_SQRT, op_binary(graph, SCALAR_ADD, variance, op_constant(graph, 1e-5))));
}

static NodeId softmax(Graph *graph, NodeId x) {
  NodeId peak = op_unary(graph, SCALAR_STOP_GRADIENT, along_rows(graph, COMBINE_MAX, x));
  NodeId powers = op_unary(graph, SCALAR_EXP, op_binary(graph, SCALAR_SUB, x, peak));
  return op_binary(graph, SCALAR_DIV, powers, along_rows(graph, COMBINE_SUM, powers));
}

static NodeId project(Graph *graph, NodeId x, const char *name) {
  return op_einsum(graph, x, AXES(SAMPLE, POINT, CHANNEL),
                   weight(graph, name, SHAPE(HEADS, FEATURES, CHANNELS), CHANNELS),
                   AXES(HEAD, FEATURE, CHANNEL), AXES(SAMPLE, POINT, HEAD, FEATURE), 4);
}

static NodeId attend(Graph *graph, NodeId x) {
  const int *own = AXES(SAMPLE, POINT, HEAD, FEATURE), *other = AXES(SAMPLE, OTHER_POINT, HEAD, FEATURE);
  const int *pairs = AXES(SAMPLE, HEAD, POINT, OTHER_POINT);
  NodeId queries = project(graph, x, "input.queries"), keys = project(graph, x, "input.keys");
  NodeId values = project(graph, x, "input.values");
  NodeId shares = softmax(
      graph, scaled(graph, op_einsum(graph, queries, own, keys, other, pairs, 4), 1 / sqrt(FEATURES)));
  return op_reshape(graph, op_einsum(graph, shares, pairs, values, other, own, 4), graph_shape(graph, x));
}

Graph *fused_layers_graph(void) {
  Graph *graph = graph_create();
  NodeId field = op_variable(graph, "input.field", ROLE_INPUT, SHAPE(SAMPLES, POINTS, INPUT_CHANNELS));
  NodeId taps = weight(graph, "input.taps", SHAPE(CHANNELS, INPUT_CHANNELS, TAPS), INPUT_CHANNELS * TAPS);
  NodeId x = op_correlate(graph, field, taps, &(Window){.stride = 1, .dilation = 1, .before = 1, .after = 1});
  x = op_binary(graph, SCALAR_ADD, x, attend(graph, normalize(graph, x)));
  NodeId inputs[] = {field, taps, graph_variable(graph, "input.keys")->node};
  NodeId result = op_binary(graph, SCALAR_MUL, x, op_unary(graph, SCALAR_SIGMOID, x));
  graph_output(graph, "output.layers", result);
  output_gradients(graph, "layers", weighted_sum(graph, result), inputs, G_N_ELEMENTS(inputs));
  return graph;
}

// ---- A large product

// All different, so that a transposition cannot pass.
enum { ROWS = 1030, DEPTH = 516, COLUMNS = 520 };

static NodeId times_vector(Graph *graph, NodeId matrix, NodeId vector) {
  return op_einsum(graph, matrix, AXES(POINT, FEATURE), vector, AXES(FEATURE), AXES(POINT), 1);
}

Graph *large_product_graph(Association association, Passes passes) {
  Graph *graph = graph_create();
  NodeId x = op_variable(graph, "input.x", ROLE_INPUT, SHAPE(ROWS, DEPTH));
  NodeId w = op_variable(graph, "input.w", ROLE_INPUT, SHAPE(DEPTH, COLUMNS));
  NodeId bias = op_variable(graph, "input.bias", ROLE_INPUT, SHAPE(COLUMNS));
  NodeId v = op_variable(graph, "input.v", ROLE_INPUT, SHAPE(COLUMNS));
  NodeId result;
  if (association == MATRICES_FIRST) {
    NodeId product =
        op_einsum(graph, x, AXES(POINT, CHANNEL), w, AXES(CHANNEL, FEATURE), AXES(POINT, FEATURE), 2);
    result = times_vector(graph, op_binary(graph, SCALAR_ADD, product, bias), v);
  } else {
    NodeId offset = op_reduce(graph, COMBINE_SUM, op_binary(graph, SCALAR_MUL, bias, v), mask_of(0));
    result = op_binary(graph, SCALAR_ADD, times_vector(graph, x, times_vector(graph, w, v)), offset);
  }
  graph_output(graph, "output.product", result);
  if (passes == WITH_GRADIENTS)
    output_gradients(graph, "product", op_binary(graph, SCALAR_MUL, result, result), (NodeId[]){x, w, bias},
                     3);
  return graph;
}
