// A `grad` written in .nsm, and the gradients of a loss that uses it, against finite differences.
#include "compiler/interpret/interpret.h"
#include "tests/support/modules.h"
#include "tests/support/oracle.h"

#include <math.h>

static NodeId result(const Graph *graph, const char *name) {
  const Variable *variable = graph_variable(graph, name);
  assert_non_null(variable);
  return variable->next;
}

// A gradient of zero would agree with the differences of a loss that lost its inner gradient.
static void assert_not_zero(const Graph *graph, NodeId node) {
  g_autoptr(Arena) arena = arena_create();
  const double *values = interpret(graph, node, random_variables(graph, 0, arena), arena);
  double total = 0;
  for (int64_t i = 0; i < shape_count(graph_shape(graph, node)); i++)
    total += fabs(values[i]);
  assert_true(total > 1e-3);
}

// `net` is a model, and `call` applies it to x.
static void check(const char *net, const char *call) {
  g_autofree char *text = g_strdup_printf("import nn, coral, dit, perceiver\n"
                                          "model net = %s\n"
                                          "forward(x: [2, 3, 4]) {\n"
                                          "  value = sum(sin(%s))\n"
                                          "  slope = grad(value, x)\n"
                                          "  loss = sum(sin(slope + x))\n"
                                          "  return {value = value, slope = slope, loss = loss,\n"
                                          "          second = grad(loss, x), through = grad(slope ^ 2, x)}\n"
                                          "}\n",
                                          net, call);
  GError *error = NULL;
  g_autoptr(Module) module = open_source(text, NULL, &error);
  assert_no_error(error);
  g_autoptr(Graph) graph = module_entry(module, NULL, NULL, 0, ENTRY_OUTPUTS_AND_GRADIENTS, &error);
  assert_no_error(error);

  NodeId x = graph_variable(graph, "input.x")->node, loss = result(graph, OUTPUT_LOSS);
  assert_gradient(graph, result(graph, "output.value"), x, result(graph, "output.slope"));
  assert_gradient(graph, loss, x, result(graph, "output.second"));
  assert_not_zero(graph, result(graph, "output.through"));
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->role != ROLE_PARAMETER)
      continue;
    g_autofree char *name = g_strconcat("grad.", variable->name + strlen("param."), NULL);
    assert_gradient(graph, loss, variable->node, result(graph, name));
  }
}

static void through_products(void **state G_GNUC_UNUSED) {
  check("Linear(4)", "matmul(net(x), transpose(x))");
  check("Conv(4, 3, periodic = true)", "x * net(x)");
}

static void through_sines(void **state G_GNUC_UNUSED) {
  check("Mlp(5, activation = sin)", "cos(net(x))");
  check("ShiftedSiren(2, width = 3, depth = 2, frequency = 2)", "net(x[:, 0], x)");
}

static void through_norms(void **state G_GNUC_UNUSED) {
  check("LayerNorm()", "net(x)");
  check("GroupNorm(2)", "net(x)");
  check("Linear(3)", "norm(net(x), -1)");
}

static void through_attention(void **state G_GNUC_UNUSED) {
  check("SelfAttention(2)", "net(x)");
  check("CrossAttention(3, 2, 2)", "net(x[:1], x, (iota(3) < 2)[none, :, none])");
  check("DiTBlock(4, 2)", "net(x, fn(layer) => layer(x[:, :1]) / 4)");
}

static void through_the_descent_of_coral(void **state G_GNUC_UNUSED) {
  check("CORAL(2, code = 3, width = 3, depth = 2, frequency = 2)", "net.loss(x[..., :2], x[..., 2:])");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(through_products),
      cmocka_unit_test(through_sines),
      cmocka_unit_test(through_norms),
      cmocka_unit_test(through_attention),
      cmocka_unit_test(through_the_descent_of_coral),
  };
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
