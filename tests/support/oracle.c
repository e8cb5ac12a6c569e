#include "tests/support/oracle.h"

#include "compiler/interpret/interpret.h"

#include <math.h>

void assert_runs_as_interpreted(const Graph *graph, const EngineOptions *options, double tolerance) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Engine) engine = engine_create(options, &error);
  assert_no_error(error);
  compare_with_interpreter(engine, &(Comparison){graph, graph, .tolerance = tolerance}, &(double){0}, &error);
  assert_no_error(error);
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
