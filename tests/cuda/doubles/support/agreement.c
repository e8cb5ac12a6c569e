#include "tests/cuda/doubles/support/agreement.h"

#include "ops/primitives.h"
#include "tests/cuda/doubles/select.h"
#include "tests/support/oracle.h"

void pretend_size(GpuSize size) {
  pretend("ARCHITECTURE", size == GPU_SMALL ? "86" : NULL);
  pretend("MULTIPROCESSORS", size == GPU_SMALL ? "2" : NULL);
}

static int longest_chain_of_products(const Graph *graph) {
  g_autofree int *chains = g_new0(int, graph->nodes.count);
  int longest = 0;
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; i < node->operand_count; i++)
      chains[id] = MAX(chains[id], chains[node->operands[i]]);
    chains[id] += node->op == &OP_CONTRACT;
    longest = MAX(longest, chains[id]);
  }
  return longest;
}

// Rounding to n bits of fraction moves a number by at most 2^-(n + 1) of itself. A product rounds two
// operands, and to first order the errors of successive products add up.
static double rounding_allowance(const Graph *graph, Precision precision) {
  static const double ROUNDOFF[] = {
      [PRECISION_F32] = 0, [PRECISION_TF32] = 0x1p-11, [PRECISION_BF16] = 0x1p-8};
  return 2 * ROUNDOFF[precision] * longest_chain_of_products(graph);
}

static void write_variables(Engine *engine, const Graph *graph) {
  g_autoptr(Arena) arena = arena_create();
  const double **values = random_variables(graph, 0, arena);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    float *single = ARENA_NEW(arena, float, shape_count(variable->shape));
    for (int64_t j = 0; j < shape_count(variable->shape); j++)
      single[j] = (float)values[i][j];
    assert_true(engine_write(engine, variable->name, variable->shape, single, NULL));
  }
}

// The bytes of each variable after a run.
static GPtrArray *run_in_order(Engine *engine, Executable *executable, const Graph *graph,
                               const char *order) {
  g_autoptr(GError) error = NULL;
  pretend("ORDER", order);
  write_variables(engine, graph);
  executable_run(executable, &error);
  assert_no_error(error);
  GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (int i = 0; i < graph->variables.count; i++) {
    size_t bytes = shape_count(graph->variables.items[i].shape) * sizeof(float);
    float *values = g_malloc(bytes);
    engine_read(engine, graph->variables.items[i].name, values, &error);
    assert_no_error(error);
    g_ptr_array_add(results, g_bytes_new_take(values, bytes));
  }
  return results;
}

static void assert_order_is_immaterial(const Graph *graph, const EngineOptions *options) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = engine_create(options, &error);
  assert_no_error(error);
  write_variables(engine, graph);
  g_autoptr(Executable) executable = executable_create(engine, graph, &error);
  assert_no_error(error);
  g_autoptr(GPtrArray) forward = run_in_order(engine, executable, graph, "forward");
  const char *orders[] = {"reversed", "2"};
  for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
    g_autoptr(GPtrArray) other = run_in_order(engine, executable, graph, orders[i]);
    for (guint j = 0; j < forward->len; j++)
      if (!g_bytes_equal(forward->pdata[j], other->pdata[j]))
        fail_msg("%s differs between the orders forward and %s", graph->variables.items[j].name, orders[i]);
  }
}

void assert_gpu_agrees(const Graph *graph, EngineOptions options, double tolerance) {
  int64_t complaints = double_counts().complaints;
  options.device = DEVICE_CUDA;
  pretend("ORDER", "1");
  assert_runs_as_interpreted(graph, &options, tolerance + rounding_allowance(graph, options.precision));
  assert_order_is_immaterial(graph, &options);
  pretend("ORDER", NULL);
  assert_int_equal(double_counts().complaints, complaints);
}
