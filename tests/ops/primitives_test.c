// Every primitive: its meaning against values worked out by hand, its gradients against finite differences to
// second order, and its generated code against the interpreter.
#include "compiler/autodiff/autodiff.h"
#include "compiler/interpret/interpret.h"
#include "runtime/selftest/op_cases.h"
#include "tests/support/oracle.h"

static void gradients_match_differences(void **state G_GNUC_UNUSED) {
  for (int number = 0; number < op_case_count(); number++) {
    g_autoptr(Graph) graph = graph_create();
    OpCase built = op_case_build(graph, number);
    // The sine makes even a linear primitive's second derivative pass through its gradient rule.
    NodeId loss = weighted_sum(graph, op_unary(graph, SCALAR_SIN, built.result));
    for (int order = 1; order <= 2; order++) {
      NodeId gradients[MAX_CASE_INPUTS], next = op_constant(graph, 0);
      differentiate(graph, loss, built.inputs, built.input_count, gradients);
      for (int i = 0; i < built.input_count; i++) {
        assert_gradient(graph, loss, built.inputs[i], gradients[i]);
        if (gradients[i] != NO_NODE)
          next = op_binary(graph, SCALAR_ADD, next, weighted_sum(graph, gradients[i]));
      }
      loss = next;
    }
  }
}

static void assert_values(const Graph *graph, NodeId id, const double *wanted, int64_t count) {
  g_autoptr(Arena) arena = arena_create();
  assert_int_equal(shape_count(graph_shape(graph, id)), count);
  assert_memory_equal(interpret(graph, id, NULL, arena), wanted, count * sizeof(double));
}

#define ASSERT_VALUES(graph, id, ...)                                                                        \
  assert_values(graph, id, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

// 1, 2, 3, ... in that shape.
static NodeId counting(Graph *graph, Shape shape) {
  return op_reshape(
      graph, op_binary(graph, SCALAR_ADD, op_iota(graph, shape_count(shape)), op_constant(graph, 1)), shape);
}

static void meanings_are_the_usual_ones(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = graph_create();
  NodeId x = counting(graph, SHAPE(2, 3)), field = counting(graph, SHAPE(1, 4, 1)),
         taps = counting(graph, SHAPE(1, 1, 3));
  ASSERT_VALUES(graph, op_permute(graph, x, (int[]){1, 0}), 1, 4, 2, 5, 3, 6);
  ASSERT_VALUES(graph, op_slice(graph, x, 1, 2, 2, -2), 3, 1, 6, 4);
  ASSERT_VALUES(graph, op_pad(graph, x, 1, 1, -1), 0, 1, 2, 0, 4, 5);
  ASSERT_VALUES(graph, op_concat(graph, (NodeId[]){x, counting(graph, SHAPE(2, 1))}, 2, 1), 1, 2, 3, 1, 4, 5,
                6, 2);
  ASSERT_VALUES(graph, op_reduce(graph, COMBINE_SUM, x, 1), 5, 7, 9);
  ASSERT_VALUES(graph, op_reduce(graph, COMBINE_MAX, x, 2), 3, 6);
  ASSERT_VALUES(graph, op_gather(graph, x, counting(graph, SHAPE(2))), 4, 5, 6, 4, 5, 6);
  ASSERT_VALUES(graph, op_scatter_add(graph, x, counting(graph, SHAPE(2)), 2), 0, 0, 0, 5, 7, 9);
  ASSERT_VALUES(graph, op_einsum(graph, x, (int[]){0, 1}, x, (int[]){2, 1}, (int[]){0, 2}, 2), 14, 32, 32,
                77);
  ASSERT_VALUES(graph, op_correlate(graph, field, taps, &(Window){1, 1, 1, 1}), 8, 14, 20, 11);
  ASSERT_VALUES(graph, op_correlate(graph, field, taps, &(Window){2, 2, 2, 1}), 11, 7);
  ASSERT_VALUES(graph, op_correlate_transposed(graph, field, taps, &(Window){2, 1, 1, 0}), 2, 5, 4, 9, 6, 13,
                8, 12);
}

static void stop_gradient_stops_it(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = graph_create();
  NodeId x = counting(graph, SHAPE(3)), gradient;
  differentiate(graph, op_binary(graph, SCALAR_MUL, x, op_unary(graph, SCALAR_STOP_GRADIENT, x)), &x, 1,
                &gradient);
  ASSERT_VALUES(graph, gradient, 1, 2, 3);
}

// 32 lanes is the width of the GPU's schedules.
static void generated_code_matches_at_every_width(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = op_cases_graph();
  for (int lanes = 4; lanes <= 32; lanes *= 2)
    assert_runs_as_interpreted(graph, &(EngineOptions){DEVICE_CPU, .threads = 2, .lanes = lanes}, 1e-5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(meanings_are_the_usual_ones),
      cmocka_unit_test(gradients_match_differences),
      cmocka_unit_test(stop_gradient_stops_it),
      cmocka_unit_test(generated_code_matches_at_every_width),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
