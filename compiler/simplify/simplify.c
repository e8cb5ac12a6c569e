#include "compiler/simplify/simplify.h"

#include "compiler/simplify/rules.h"

bool has_single_use(const Simplifier *simplifier, NodeId id) {
  return id >= simplifier->single_use.count || simplifier->single_use.items[id];
}

static NodeId copy_node(Graph *graph, const Node *like, const NodeId *operands) {
  return graph_intern(graph, like->op, operands, like->operand_count, like->attributes,
                      like->attribute_bytes);
}

static NodeId rewrite(Simplifier *simplifier, const Node *like, const NodeId *operands) {
  Graph *graph = simplifier->graph;
  if (like->op == &OP_POINTWISE)
    return simplify_pointwise(simplifier, *(const ScalarOp *)like->attributes, operands);
  if (like->op == &OP_REDUCE)
    return simplify_reduce(simplifier, *(const ReduceAttributes *)like->attributes, operands[0]);
  if (like->op == &OP_CONTRACT) {
    Product product = product_of(like);
    product.operand[0] = operands[0];
    product.operand[1] = operands[1];
    product_pad_operands(graph, &product);
    return op_contract(graph, &product);
  }
  NodeId simpler = like->op->form == FORM_VIEW ? simplify_view(simplifier, like, operands[0]) : NO_NODE;
  return simpler != NO_NODE ? simpler : copy_node(graph, like, operands);
}

static NodeId keep(Simplifier *simplifier, const Node *like, const NodeId *operands) {
  return copy_node(simplifier->graph, like, operands);
}

static void note_uses(Simplifier *simplifier, NodeId id, int uses, NodeId first_new) {
  Graph *graph = simplifier->graph;
  while (simplifier->single_use.count < graph->nodes.count)
    VECTOR_PUSH(graph->arena, simplifier->single_use, true);
  // An older node gains these uses beside its own, unless it only takes the place of a wrapper.
  simplifier->single_use.items[id] &= uses == 1 && id >= first_new - 1;
}

typedef NodeId Rewrite(Simplifier *simplifier, const Node *like, const NodeId *operands);

// The new graph has the same variables, and assigns variable i the value of the old node roots[i].
static Graph *rebuild(const Graph *old, const NodeId *roots, Rewrite *rewrite_node) {
  g_autoptr(Arena) arena = arena_create();
  Simplifier simplifier = {.graph = graph_create()};
  int *uses = ARENA_NEW(arena, int, old->nodes.count);
  for (int i = 0; i < old->variables.count; i++) {
    const Variable *variable = &old->variables.items[i];
    graph_declare(simplifier.graph, variable->name, variable->role, variable->shape);
    if (roots[i] != NO_NODE)
      uses[roots[i]]++;
  }
  graph_spread_uses(old, uses);

  NodeId *rebuilt = ARENA_NEW(arena, NodeId, old->nodes.count);
  for (NodeId id = 0; id < old->nodes.count; id++) {
    const Node *node = graph_node(old, id);
    if (!uses[id])
      continue;
    NodeId *operands = ARENA_NEW(arena, NodeId, node->operand_count),
           first_new = simplifier.graph->nodes.count;
    for (int i = 0; i < node->operand_count; i++)
      operands[i] = rebuilt[node->operands[i]];
    graph_set_origin(simplifier.graph, node->origin);
    rebuilt[id] = rewrite_node(&simplifier, node, operands);
    g_assert(shape_equal(graph_shape(simplifier.graph, rebuilt[id]), node->shape));
    note_uses(&simplifier, rebuilt[id], uses[id], first_new);
  }

  for (int i = 0; i < old->variables.count; i++) {
    Variable *variable = &simplifier.graph->variables.items[i];
    NodeId read = old->variables.items[i].node;
    variable->node = read != NO_NODE && uses[read] ? rebuilt[read] : NO_NODE;
    variable->next = roots[i] != NO_NODE ? rebuilt[roots[i]] : NO_NODE;
  }
  return simplifier.graph;
}

static Graph *simplify_once(const Graph *graph) {
  g_autofree NodeId *roots = g_new(NodeId, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    roots[i] = graph->variables.items[i].next;
  return rebuild(graph, roots, rewrite);
}

// The second round sees the uses that the first one left.
Graph *simplify(const Graph *graph) {
  g_autoptr(Graph) first = simplify_once(graph);
  return simplify_once(first);
}

Graph *graph_of_initial_values(const Graph *graph) {
  g_autofree NodeId *roots = g_new(NodeId, graph->variables.count);
  for (int i = 0; i < graph->variables.count; i++)
    roots[i] = graph->variables.items[i].initial;
  return rebuild(graph, roots, keep);
}
