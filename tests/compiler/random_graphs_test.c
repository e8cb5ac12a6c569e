// Seeded random training steps agree simplified, fused, unfused and interpreted.
// NSM_TEST_SEEDS=FIRST-END runs other seeds than the usual ones.
#include "compiler/interpret/interpret.h"
#include "compiler/simplify/simplify.h"
#include "tests/support/oracle.h"
#include "tests/support/random_graph.h"

#include <math.h>

static void seed_range(uint32_t usual_count, uint32_t *first, uint32_t *end) {
  const char *range = g_getenv("NSM_TEST_SEEDS");
  char *dash = NULL;
  *first = range ? (uint32_t)g_ascii_strtoull(range, &dash, 10) : 0;
  *end = range ? (uint32_t)g_ascii_strtoull(dash + 1, NULL, 10) : usual_count;
}

static void simplification_keeps_values(void **state G_GNUC_UNUSED) {
  uint32_t first, end;
  seed_range(100, &first, &end);
  for (uint32_t seed = first; seed < end; seed++) {
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(Graph) graph = random_graph(seed);
    g_autoptr(Graph) simple = compile_simplified(graph, &(CompileOptions){.target = {DIALECT_C, .lanes = 4}});
    const double **variables = random_variables(graph, seed, arena);
    const double **wanted = interpret_run(graph, variables, arena),
                 **got = interpret_run(simple, variables, arena);
    for (int i = 0; i < graph->variables.count; i++)
      for (int64_t j = 0; wanted[i] && j < shape_count(graph->variables.items[i].shape); j++)
        if (!(fabs(got[i][j] - wanted[i][j]) <= 1e-9 * (1 + fabs(wanted[i][j]))))
          fail_msg("seed %u: %s[%ld] is %g, not %g", seed, graph->variables.items[i].name, (long)j, got[i][j],
                   wanted[i][j]);
  }
}

// The verifiers alone, which need no C compiler and so afford many more graphs and targets.
static void schedules_verify(void **state G_GNUC_UNUSED) {
  const Target targets[] = {{DIALECT_C, 16, 32, 64, 1 << 20, PRECISION_F32},
                            {DIALECT_C, 4, 16, 2, 1 << 13, PRECISION_F32},
                            {DIALECT_CUDA, 32, 32, 132, 99 << 10, PRECISION_F32},
                            {DIALECT_CUDA, 32, 32, 2, 16 << 10, PRECISION_BF16}};
  uint32_t first, end;
  seed_range(300, &first, &end);
  for (uint32_t seed = first; seed < end; seed++) {
    g_autoptr(Graph) graph = random_graph(seed);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
      g_autoptr(Program) program = compile(graph, &(CompileOptions){.target = targets[i]});
      assert_true(program_cost(program).launches > 0);
    }
  }
}

static void fused_and_unfused_agree_with_the_interpreter(void **state G_GNUC_UNUSED) {
  uint32_t first, end;
  seed_range(50, &first, &end);
  for (uint32_t seed = first; seed < end; seed++) {
    g_autoptr(Graph) graph = random_graph(seed);
    EngineOptions options = {DEVICE_CPU, .threads = 1 + (int)(seed % 3), .lanes = seed % 5 ? 0 : 16,
                             .cache_bytes = seed % 2 ? 0 : 8 << 10};
    print_message("seed %u\n", seed);
    assert_runs_as_interpreted(graph, &options, 1e-4);
    options.switched_off = SWITCH_OFF_FUSION;
    assert_runs_as_interpreted(graph, &options, 1e-4);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(simplification_keeps_values),
      cmocka_unit_test(schedules_verify),
      cmocka_unit_test(fused_and_unfused_agree_with_the_interpreter),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
