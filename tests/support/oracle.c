#include "tests/support/oracle.h"

#include "compiler/interpret/interpret.h"

#include <math.h>

const double **random_variables(const Graph *graph, uint32_t seed, Arena *arena) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    double *values = ARENA_NEW(arena, double, shape_count(variable->shape));
    for (int64_t j = 0; j < shape_count(variable->shape); j++)
      values[j] = g_str_has_prefix(variable->name, "clock.") ? g_rand_int_range(random, 1, 1000)
                                                             : (float)g_rand_double_range(random, -1, 1);
    variables[i] = values;
  }
  return variables;
}

static void write_variable(Engine *engine, const Variable *variable, const double *values) {
  g_autoptr(GError) error = NULL;
  g_autofree float *single = g_new(float, shape_count(variable->shape));
  for (int64_t i = 0; i < shape_count(variable->shape); i++)
    single[i] = (float)values[i];
  engine_write(engine, variable->name, variable->shape, single, &error);
  assert_no_error(error);
}

static void assert_variable(Engine *engine, const Variable *variable, const double *wanted,
                            double tolerance) {
  g_autoptr(GError) error = NULL;
  int64_t count = shape_count(variable->shape);
  g_autofree float *got = g_new(float, count);
  engine_read(engine, variable->name, got, &error);
  assert_no_error(error);
  double scale = 1;
  for (int64_t i = 0; i < count; i++)
    scale = fmax(scale, fabs(wanted[i]));
  for (int64_t i = 0; i < count; i++)
    if (!(fabs(got[i] - wanted[i]) <= tolerance * scale))
      fail_msg("%s[%ld] is %.9g, not %.9g, on %s", variable->name, (long)i, got[i], wanted[i],
               engine_describe(engine));
}

void assert_runs_as_interpreted(const Graph *graph, const EngineOptions *options, double tolerance) {
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = engine_create(options, &error);
  assert_no_error(error);
  g_autoptr(Executable) executable = NULL;
  // The second run has new values everywhere, so it shows anything stale that the first one left.
  for (uint32_t run = 0; run < 2; run++) {
    const double **variables = random_variables(graph, run, arena);
    for (int i = 0; i < graph->variables.count; i++)
      write_variable(engine, &graph->variables.items[i], variables[i]);
    executable = executable ? executable : executable_create(engine, graph, &error);
    assert_no_error(error);
    executable_run(executable, &error);
    assert_no_error(error);
    const double **wanted = interpret_run(graph, variables, arena);
    for (int i = 0; i < graph->variables.count; i++)
      assert_variable(engine, &graph->variables.items[i], wanted[i] ? wanted[i] : variables[i],
                      wanted[i] ? tolerance : 0);
  }
}

NodeId weighted_sum(Graph *graph, NodeId value) {
  Shape shape = graph_shape(graph, value);
  NodeId zero = op_constant(graph, 0);
  NodeId weights =
      op_binary(graph, SCALAR_SUB, op_random(graph, shape, zero, zero, value), op_constant(graph, 0.3));
  return op_sum_to(graph, op_binary(graph, SCALAR_MUL, value, weights), SCALAR_SHAPE);
}

static double loss_at(const Graph *graph, NodeId loss, const double **variables, int moved,
                      const double *direction, double step) {
  g_autoptr(Arena) arena = arena_create();
  int64_t count = shape_count(graph->variables.items[moved].shape);
  const double **shifted = arena_copy(arena, variables, graph->variables.count, sizeof *variables);
  double *values = arena_copy(arena, variables[moved], count, sizeof(double));
  for (int64_t i = 0; i < count; i++)
    values[i] += step * direction[i];
  shifted[moved] = values;
  return interpret(graph, loss, shifted, arena)[0];
}

void assert_gradient(const Graph *graph, NodeId loss, NodeId input, NodeId gradient) {
  const double step = 1e-7;
  g_autoptr(Arena) arena = arena_create();
  int moved = *(const int32_t *)graph_node(graph, input)->attributes;
  const double **variables = random_variables(graph, 0, arena);
  const double *values = gradient == NO_NODE ? NULL : interpret(graph, gradient, variables, arena);
  for (uint32_t trial = 1; trial <= 2; trial++) {
    const double *direction = random_variables(graph, trial, arena)[moved];
    double slope = 0;
    for (int64_t i = 0; values && i < shape_count(graph_shape(graph, input)); i++)
      slope += values[i] * direction[i];
    double measured = (loss_at(graph, loss, variables, moved, direction, step) -
                       loss_at(graph, loss, variables, moved, direction, -step)) /
                      (2 * step);
    if (!(fabs(slope - measured) <= 1e-5 * (1 + fabs(measured))))
      fail_msg("along %s the gradient gives %.9g and differences %.9g", graph->variables.items[moved].name,
               slope, measured);
  }
}
