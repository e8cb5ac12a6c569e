// Every primitive and its gradient as CUDA kernels, against the interpreter.
#include "compiler/autodiff/autodiff.h"
#include "runtime/selftest/op_cases.h"
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/agreement.h"
#include "tests/support/oracle.h"

static void assert_cases_agree(GpuSize size, EngineOptions options) {
  g_autoptr(Graph) graph = op_cases_graph();
  pretend_size(size);
  assert_gpu_agrees(graph, options, 1e-5);
}

static void fused_on_a_large_gpu(G_GNUC_UNUSED void **state) {
  assert_cases_agree(GPU_LARGE, (EngineOptions){0});
}

static void fused_on_a_small_gpu(G_GNUC_UNUSED void **state) {
  assert_cases_agree(GPU_SMALL, (EngineOptions){0});
}

static void unfused(G_GNUC_UNUSED void **state) {
  assert_cases_agree(GPU_LARGE, (EngineOptions){.switched_off = SWITCH_OFF_FUSION});
}

static void in_tf32(G_GNUC_UNUSED void **state) {
  assert_cases_agree(GPU_LARGE, (EngineOptions){.precision = PRECISION_TF32});
}

static void in_bf16(G_GNUC_UNUSED void **state) {
  assert_cases_agree(GPU_SMALL, (EngineOptions){.precision = PRECISION_BF16});
}

// The op cases fit in a tile or two. This takes several in each direction, none of them whole at its end.
static Graph *wide_layer(void) {
  Graph *graph = graph_create();
  NodeId inputs[] = {op_variable(graph, "input.x", ROLE_INPUT, SHAPE(300, 136)),
                     op_variable(graph, "input.weight", ROLE_INPUT, SHAPE(148, 136))};
  NodeId product = op_einsum(graph, inputs[0], (int[]){0, 2}, inputs[1], (int[]){1, 2}, (int[]){0, 1}, 2);
  NodeId y = op_binary(graph, SCALAR_ADD, product, op_variable(graph, "input.bias", ROLE_INPUT, SHAPE(148)));
  NodeId gradients[2];
  differentiate(graph, weighted_sum(graph, y), inputs, 2, gradients);
  graph_output(graph, "output.y", y);
  graph_output(graph, "grad.x", gradients[0]);
  graph_output(graph, "grad.weight", gradients[1]);
  return graph;
}

static void a_wide_layer_in_each_precision(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = wide_layer();
  pretend_size(GPU_SMALL);
  for (Precision precision = PRECISION_F32; precision <= PRECISION_BF16; precision++)
    assert_gpu_agrees(graph, (EngineOptions){.precision = precision}, 1e-5);
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fused_on_a_large_gpu),
      cmocka_unit_test(fused_on_a_small_gpu),
      cmocka_unit_test(unfused),
      cmocka_unit_test(in_tf32),
      cmocka_unit_test(in_bf16),
      cmocka_unit_test(a_wide_layer_in_each_precision),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
