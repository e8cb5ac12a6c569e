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

const double *interpret(const Graph *graph, NodeId root, const double *const *variables, Arena *arena) {
  int *uses = ARENA_NEW(arena, int, graph->nodes.count);
  uses[root] = 1;
  graph_spread_uses(graph, uses);
  return evaluate_used(graph, uses, variables, arena)[root].values;
}

const double **interpret_run(const Graph *graph, const double *const *variables, Arena *arena) {
  const Array *arrays = evaluate_used(graph, graph_count_uses(graph, arena), variables, arena);
  const double **results = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      results[i] = arrays[graph->variables.items[i].next].values;
  return results;
}
