#include "runtime/selftest/comparison.h"

#include "compiler/interpret/interpret.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <math.h>

enum { RUNS = 2 };

const double **random_variables(const Graph *graph, uint32_t seed, Arena *arena) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    bool whole = g_str_has_prefix(variable->name, "clock.");
    int64_t count = shape_count(variable->shape);
    double *values = ARENA_NEW(arena, double, count);
    for (int64_t j = 0; j < count; j++)
      values[j] = whole ? g_rand_int_range(random, 1, 1000) : (float)g_rand_double_range(random, -1, 1);
    variables[i] = values;
  }
  return variables;
}

static bool write_variables(Engine *engine, const Graph *graph, const double *const *values, GError **error) {
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    int64_t count = shape_count(variable->shape);
    g_autofree float *single = g_new(float, count);
    for (int64_t j = 0; j < count; j++)
      single[j] = (float)values[i][j];
    if (!engine_write(engine, variable->name, variable->shape, single, error))
      return false;
  }
  return true;
}

// For each node, the most products on any path to it.
static const int *count_products(const Graph *graph, Arena *arena) {
  int *counts = ARENA_NEW(arena, int, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; i < node->operand_count; i++)
      counts[id] = MAX(counts[id], counts[node->operands[i]]);
    counts[id] += op_product_flops(node) > 0;
  }
  return counts;
}

static bool check_variable(Engine *engine, const Variable *variable, const double *wanted, double tolerance,
                           double *worst, GError **error) {
  int64_t count = shape_count(variable->shape);
  g_autofree float *got = g_new(float, count);
  if (!engine_read(engine, variable->name, got, error))
    return false;
  double scale = 1;
  for (int64_t i = 0; i < count; i++)
    scale = fmax(scale, fabs(wanted[i]));
  for (int64_t i = 0; i < count; i++) {
    double miss = fabs(got[i] - wanted[i]) / scale;
    if (!(miss <= tolerance))
      return fail_with(error, "%s[%" PRId64 "] is %.9g, not %.9g, on %s", variable->name, i, got[i],
                       wanted[i], engine_describe(engine));
    *worst = fmax(*worst, miss);
  }
  return true;
}

static bool check_variables(Engine *engine, const Comparison *comparison, const double *const *given,
                            double *worst, GError **error) {
  const Graph *graph = comparison->graph;
  g_autoptr(Arena) arena = arena_create();
  const double **wanted = interpret_run(comparison->reference, given, arena);
  const int *products = count_products(graph, arena);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    double tolerance =
        wanted[i] ? comparison->tolerance + comparison->tolerance_per_product * products[variable->next] : 0;
    if (!check_variable(engine, variable, wanted[i] ? wanted[i] : given[i], tolerance, worst, error))
      return false;
  }
  return true;
}

bool compare_with_interpreter(Engine *engine, const Comparison *comparison, double *worst, GError **error) {
  const Graph *graph = comparison->graph;
  g_assert(graph->variables.count == comparison->reference->variables.count);
  g_autoptr(Executable) executable = NULL;
  *worst = 0;
  for (uint32_t run = 0; run < RUNS; run++) {
    g_autoptr(Arena) arena = arena_create();
    const double **given = random_variables(graph, run, arena);
    // The parameters must exist before the executable does.
    if (!write_variables(engine, graph, given, error) ||
        (!executable && !(executable = executable_create(engine, graph, error))))
      return false;
    if (!executable_run(executable, error) || !check_variables(engine, comparison, given, worst, error))
      return false;
  }
  return true;
}
