// Every primitive and its gradient as CUDA kernels, against the interpreter.
#include "tests/cuda/doubles/select.h"
#include "tests/support/op_cases.h"
#include "tests/support/oracle.h"

static void every_primitive_matches_in_any_order(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = op_cases_graph();
  const char *orders[] = {"reversed", "1"};
  for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
    pretend("ORDER", orders[i]);
    assert_runs_as_interpreted(graph, &(EngineOptions){.device = DEVICE_CUDA}, 1e-5);
  }
  assert_int_equal(double_counts().complaints, 0);
}

int main(void) {
  if (!select_gpu())
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_primitive_matches_in_any_order),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
