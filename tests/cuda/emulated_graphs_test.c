// Seeded random training steps as CUDA kernels, against the interpreter.
// NSM_TEST_SEEDS=FIRST-END runs other seeds than the usual ones.
#include "tests/cuda/doubles/select.h"
#include "tests/cuda/doubles/support/agreement.h"
#include "tests/support/modules.h"
#include "tests/support/random_graph.h"
#include "tests/support/transformer.h"

// The host's compiler takes nearly all the time, so each test has a few seeds, and other ones than the rest.
static void assert_seeds_agree(uint32_t first, uint32_t end, EngineOptions options) {
  const char *range = g_getenv("NSM_TEST_SEEDS");
  if (range) {
    char *dash = NULL;
    first = (uint32_t)g_ascii_strtoull(range, &dash, 10);
    end = (uint32_t)g_ascii_strtoull(dash + 1, NULL, 10);
  }
  for (uint32_t seed = first; seed < end; seed++) {
    g_autoptr(Graph) graph = random_graph(seed);
    print_message("seed %u\n", seed);
    pretend_size(seed % 2 ? GPU_SMALL : GPU_LARGE);
    assert_gpu_agrees(graph, options, 1e-4);
  }
}

static void fused(G_GNUC_UNUSED void **state) {
  assert_seeds_agree(0, 20, (EngineOptions){0});
}

static void unfused(G_GNUC_UNUSED void **state) {
  assert_seeds_agree(20, 24, (EngineOptions){.switched_off = SWITCH_OFF_FUSION});
}

static void in_tf32(G_GNUC_UNUSED void **state) {
  assert_seeds_agree(24, 30, (EngineOptions){.precision = PRECISION_TF32});
}

static void in_bf16(G_GNUC_UNUSED void **state) {
  assert_seeds_agree(30, 36, (EngineOptions){.precision = PRECISION_BF16});
}

static void a_transformer_block(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = transformer_gradients();
  pretend_size(GPU_LARGE);
  assert_gpu_agrees(graph, (EngineOptions){0}, 1e-4);
}

static void attention_that_streams_its_keys(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph =
      forward_graph("import nn\nforward(q: [1, 192, 2, 8], k: [1, 384, 2, 8], v: [1, 384, 2, 8]) = "
                    "{loss = sum(square(attention(4 * q, k, v)))}",
                    ENTRY_OUTPUTS_AND_GRADIENTS);
  pretend_size(GPU_SMALL);
  CompileOptions options = engine_compile_options(&(EngineOptions){.device = DEVICE_CUDA});
  g_autoptr(Program) program = compile(graph, &options);
  assert_in_range(program->arena_floats, 1, 2 * 192 * 384 / 2);
  assert_gpu_agrees(graph, (EngineOptions){0}, 1e-4);
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fused),
      cmocka_unit_test(unfused),
      cmocka_unit_test(in_tf32),
      cmocka_unit_test(in_bf16),
      cmocka_unit_test(a_transformer_block),
      cmocka_unit_test(attention_that_streams_its_keys),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
