#include "compiler/autodiff/autodiff.h"

#include "compiler/ir/limits.h"
#include "ops/primitives.h"

#include <assert.h>

// Only these nodes lie between the inputs and the output, so only they get a gradient.
static bool *mark_dependents(const Graph *graph, NodeId output, const NodeId *inputs, int count,
                             Arena *arena) {
  bool *depends = ARENA_NEW(arena, bool, graph->nodes.count);
  for (int i = 0; i < count; i++)
    depends[inputs[i]] = true;
  for (NodeId id = 0; id <= output; id++) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; i < node->operand_count; i++)
      depends[id] |= depends[node->operands[i]];
  }
  return depends;
}

static void propagate(Graph *graph, NodeId id, const bool *depends, NodeId *cotangents) {
  const Node *node = graph_node(graph, id);
  graph->origin = node->origin;
  graph->origin.pass = BACKWARD_PASS;
  for (int i = 0; i < node->operand_count; i++) {
    NodeId operand = node->operands[i];
    NodeId share = depends[operand] ? node->op->gradient(graph, id, cotangents[id], i) : NO_NODE;
    if (share == NO_NODE)
      continue;
    assert(shape_equal(graph_shape(graph, share), graph_shape(graph, operand)));
    NodeId *total = &cotangents[operand];
    *total = *total == NO_NODE ? share : op_binary(graph, SCALAR_ADD, *total, share);
  }
}

int64_t differentiate(Graph *graph, NodeId output, const NodeId *inputs, int count, NodeId *gradients) {
  g_autoptr(Arena) arena = arena_create();
  Origin caller = graph->origin;
  const bool *depends = mark_dependents(graph, output, inputs, count, arena);
  NodeId *cotangents = ARENA_NEW(arena, NodeId, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++)
    cotangents[id] = NO_NODE;

  graph->origin.pass = BACKWARD_PASS;
  NodeId seed = op_full(graph, graph_shape(graph, output), 1);
  cotangents[output] = seed;
  int64_t operands = 0;
  for (NodeId id = output; id >= 0 && graph->nodes.count <= MAX_NODES; id--)
    if (cotangents[id] != NO_NODE && graph_node(graph, id)->op->gradient) {
      propagate(graph, id, depends, cotangents);
      operands += graph_node(graph, id)->operand_count;
    }

  for (int i = 0; i < count; i++)
    gradients[i] = cotangents[inputs[i]];
  graph->origin = caller;
  return operands;
}
