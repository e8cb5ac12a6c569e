#include "compiler/interpret/interpret.h"

#include "compiler/ir/primitive.h"

#include <string.h>

static Array evaluate(const Node *node, const Array *arrays, const double *const *variables, Arena *arena) {
  Array result = {node->shape, ARENA_NEW(arena, double, shape_count(node->shape))};
  if (node->op->form == FORM_VARIABLE) {
    const double *given = variables[*(const int32_t *)node->attributes];
    if (given)
      memcpy(result.values, given, shape_count(node->shape) * sizeof(double));
    return result;
  }
  Array *operands = ARENA_NEW(arena, Array, node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    operands[i] = arrays[node->operands[i]];
  node->op->evaluate(node, operands, result);
  return result;
}

// The value of every node whose `uses` is not 0.
static Array *evaluate_used(const Graph *graph, const int *uses, const double *const *variables,
                            Arena *arena) {
  Array *arrays = ARENA_NEW(arena, Array, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++)
    if (uses[id])
      arrays[id] = evaluate(graph_node(graph, id), arrays, variables, arena);
  return arrays;
}

// Gives each variable of the loop its starting value, or its next one.
static void assign_carried(const Graph *graph, const Repetition *loop, bool starting,
                           const double **variables, double **carried) {
  g_autoptr(Arena) arena = arena_create();
  const Carried *items = loop->carried.items;
  int *uses = ARENA_NEW(arena, int, graph->nodes.count);
  for (int i = 0; i < loop->carried.count; i++)
    uses[starting ? items[i].start : items[i].next] = 1;
  graph_spread_uses(graph, uses);
  const Array *arrays = evaluate_used(graph, uses, variables, arena);
  for (int i = 0; i < loop->carried.count; i++) {
    Array value = arrays[starting ? items[i].start : items[i].next];
    memcpy(carried[i], value.values, shape_count(value.shape) * sizeof(double));
  }
}

// The variables as the graph's loops leave them.
static const double *const *after_loops(const Graph *graph, const double *const *given, Arena *arena) {
  if (!graph->loops.count)
    return given;
  const double **variables = arena_copy(arena, given, graph->variables.count, sizeof *given);
  for (int number = 0; number < graph->loops.count; number++) {
    const Repetition *loop = &graph->loops.items[number];
    double **carried = ARENA_NEW(arena, double *, loop->carried.count);
    for (int i = 0; i < loop->carried.count; i++) {
      int variable = loop->carried.items[i].variable;
      variables[variable] = carried[i] =
          ARENA_NEW(arena, double, shape_count(graph->variables.items[variable].shape));
    }
    for (int64_t trip = 0; trip <= loop->trips; trip++)
      assign_carried(graph, loop, trip == 0, variables, carried);
  }
  return variables;
}

const double *interpret(const Graph *graph, NodeId root, const double *const *variables, Arena *arena) {
  int *uses = ARENA_NEW(arena, int, graph->nodes.count);
  uses[root] = 1;
  graph_spread_uses(graph, uses);
  return evaluate_used(graph, uses, after_loops(graph, variables, arena), arena)[root].values;
}

const double **interpret_run(const Graph *graph, const double *const *variables, Arena *arena) {
  variables = after_loops(graph, variables, arena);
  const Array *arrays = evaluate_used(graph, graph_count_uses(graph, arena), variables, arena);
  const double **results = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      results[i] = arrays[graph->variables.items[i].next].values;
  return results;
}
