// A linear layer and its gradients, too large for the interpreter, beside the CPU's: by generated tiles and
// by cuBLASLt, in each precision.
#include "compiler/autodiff/autodiff.h"
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/agreement.h"
#include "tests/support/oracle.h"

#include <math.h>

static const char *const RESULTS[] = {"output.y", "grad.x", "grad.weight"};

static Graph *layer(int64_t rows, int64_t inputs, int64_t outputs) {
  Graph *graph = graph_create();
  NodeId factors[] = {op_variable(graph, "input.x", ROLE_INPUT, SHAPE(rows, inputs)),
                      op_variable(graph, "input.weight", ROLE_INPUT, SHAPE(outputs, inputs))};
  NodeId product = op_einsum(graph, factors[0], (int[]){0, 2}, factors[1], (int[]){1, 2}, (int[]){0, 1}, 2);
  NodeId y =
      op_binary(graph, SCALAR_ADD, product, op_variable(graph, "input.bias", ROLE_INPUT, SHAPE(outputs)));
  NodeId cotangent = op_variable(graph, "input.cotangent", ROLE_INPUT, SHAPE(rows, outputs)), gradients[2];
  differentiate(graph, op_sum_to(graph, op_binary(graph, SCALAR_MUL, y, cotangent), SCALAR_SHAPE), factors, 2,
                gradients);
  graph_output(graph, RESULTS[0], y);
  graph_output(graph, RESULTS[1], gradients[0]);
  graph_output(graph, RESULTS[2], gradients[1]);
  return graph;
}

static double relative_error(GBytes *got, GBytes *wanted) {
  const float *values = g_bytes_get_data(got, NULL), *truth = g_bytes_get_data(wanted, NULL);
  double errors = 0, squares = 0;
  for (size_t i = 0; i < g_bytes_get_size(wanted) / sizeof(float); i++) {
    errors += pow((double)values[i] - truth[i], 2);
    squares += pow(truth[i], 2);
  }
  return sqrt(errors / squares);
}

// A rounded operand is off by about 0.4 of the roundoff in the mean square, and so a sum of products of two
// by 0.6. Far less would mean that the precision was not used, and more that operands were truncated.
static void assert_each_precision(const Graph *graph, int library_products) {
  g_autoptr(GPtrArray) wanted = variables_after_a_run(graph, &(EngineOptions){.device = DEVICE_CPU});
  for (Precision precision = PRECISION_F32; precision <= PRECISION_BF16; precision++) {
    // The real cuBLASLt is allowed to round, but not bound to.
    double least = library_products > 0 && !gpu_is_emulated() ? 0 : ROUNDOFF[precision] / 4;
    DoubleCounts before = double_counts();
    g_autoptr(GPtrArray) got =
        variables_after_a_run(graph, &(EngineOptions){.device = DEVICE_CUDA, .precision = precision});
    for (size_t i = 0; i < G_N_ELEMENTS(RESULTS); i++) {
      ptrdiff_t number = graph_variable(graph, RESULTS[i]) - graph->variables.items;
      double error = relative_error(got->pdata[number], wanted->pdata[number]);
      if (!(error >= least && error <= ROUNDOFF[precision] + 1e-5))
        fail_msg("%s is off by %g, where the roundoff is %g", RESULTS[i], error, ROUNDOFF[precision]);
    }
    assert_int_equal(double_counts().complaints, before.complaints);
    if (gpu_is_emulated())
      assert_true(double_counts().library_products - before.library_products >= library_products);
  }
}

// Several tiles in each direction, with a partial one at the end.
static void generated_tiles(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = layer(300, 136, 148);
  pretend_size(GPU_SMALL);
  assert_each_precision(graph, 0);
  assert_order_is_immaterial(graph, &(EngineOptions){.device = DEVICE_CUDA, .precision = PRECISION_TF32});
}

static void the_library(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = layer(772, 644, 548);
  pretend_size(GPU_LARGE);
  assert_each_precision(graph, G_N_ELEMENTS(RESULTS));
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(generated_tiles),
      cmocka_unit_test(the_library),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
