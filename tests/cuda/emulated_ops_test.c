// Every primitive and its gradient as CUDA kernels, against the interpreter.
#include "runtime/selftest/op_cases.h"
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/agreement.h"
#include "tests/support/test.h"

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

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fused_on_a_large_gpu),
      cmocka_unit_test(fused_on_a_small_gpu),
      cmocka_unit_test(unfused),
      cmocka_unit_test(in_tf32),
      cmocka_unit_test(in_bf16),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
