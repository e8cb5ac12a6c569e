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

// A product rounds two operands, and to first order the errors of successive products add up.
static double rounding_allowance(const Graph *graph, Precision precision) {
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

static GPtrArray *read_variables(Engine *engine, const Graph *graph) {
  GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (int i = 0; i < graph->variables.count; i++) {
    g_autoptr(GError) error = NULL;
    size_t bytes = shape_count(graph->variables.items[i].shape) * sizeof(float);
    float *values = g_malloc(bytes);
    engine_read(engine, graph->variables.items[i].name, values, &error);
    assert_no_error(error);
    g_ptr_array_add(results, g_bytes_new_take(values, bytes));
  }
  return results;
}

GPtrArray *variables_after_a_run(const Graph *graph, const EngineOptions *options) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = engine_create(options, &error);
  assert_no_error(error);
  write_variables(engine, graph);
  g_autoptr(Executable) executable = executable_create(engine, graph, &error);
  assert_no_error(error);
  executable_run(executable, &error);
  assert_no_error(error);
  return read_variables(engine, graph);
}

static GPtrArray *run_in_order(const Graph *graph, const EngineOptions *options, const char *order) {
  pretend("ORDER", order);
  GPtrArray *results = variables_after_a_run(graph, options);
  pretend("ORDER", NULL);
  return results;
}

void assert_order_is_immaterial(const Graph *graph, const EngineOptions *options) {
  g_autoptr(GPtrArray) forward = run_in_order(graph, options, "forward");
  const char *orders[] = {"reversed", "2"};
  for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
    g_autoptr(GPtrArray) other = run_in_order(graph, options, orders[i]);
    for (guint j = 0; j < forward->len; j++)
      if (!g_bytes_equal(forward->pdata[j], other->pdata[j]))
        fail_msg("%s differs between the orders forward and %s", graph->variables.items[j].name, orders[i]);
  }
}

void assert_gpu_agrees(const Graph *graph, EngineOptions options, double tolerance) {
  int64_t complaints = double_counts().complaints;
  options.device = DEVICE_CUDA;
  assert_runs_as_interpreted(graph, &options, tolerance + rounding_allowance(graph, options.precision));
  assert_order_is_immaterial(graph, &options);
  assert_int_equal(double_counts().complaints, complaints);
}
