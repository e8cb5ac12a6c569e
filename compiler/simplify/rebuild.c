#include "compiler/simplify/rebuild.h"

NodeId copy_node(Graph *graph, const Node *like, const NodeId *operands) {
  return graph_intern(graph, like->op, operands, like->operand_count, like->attributes,
                      like->attribute_bytes);
}

static NodeId root_of(const Graph *old, const NodeId *roots, int variable) {
  return roots ? roots[variable] : old->variables.items[variable].next;
}

Graph *rebuild(const Graph *old, const NodeId *roots, Rewrite *rewrite, void *context) {
  g_autoptr(Arena) arena = arena_create();
  Graph *graph = graph_create();
  int *uses = ARENA_NEW(arena, int, old->nodes.count);
  for (int i = 0; i < old->variables.count; i++) {
    const Variable *variable = &old->variables.items[i];
    graph_declare(graph, variable->name, variable->role, variable->shape);
    if (root_of(old, roots, i) != NO_NODE)
      uses[root_of(old, roots, i)]++;
  }
  graph_spread_uses(old, uses);

  NodeId *rebuilt = ARENA_NEW(arena, NodeId, old->nodes.count);
  for (NodeId id = 0; id < old->nodes.count; id++) {
    const Node *node = graph_node(old, id);
    if (!uses[id])
      continue;
    NodeId *operands = ARENA_NEW(arena, NodeId, node->operand_count);
    for (int i = 0; i < node->operand_count; i++)
      operands[i] = rebuilt[node->operands[i]];
    graph_set_origin(graph, node->origin);
    rebuilt[id] = rewrite ? rewrite(graph, id, node, operands, context) : copy_node(graph, node, operands);
    g_assert(shape_equal(graph_shape(graph, rebuilt[id]), node->shape));
  }

  for (int i = 0; i < old->variables.count; i++) {
    Variable *variable = &graph->variables.items[i];
    NodeId read = old->variables.items[i].node, root = root_of(old, roots, i);
    variable->node = read != NO_NODE && uses[read] ? rebuilt[read] : NO_NODE;
    variable->is_assigned_elsewhere = old->variables.items[i].is_assigned_elsewhere;
    variable->next = root != NO_NODE ? rebuilt[root] : NO_NODE;
  }
  return graph;
}
