#include "compiler/simplify/simplify.h"

#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/rules.h"

Uses uses_of(const Simplifier *simplifier, NodeId id) {
  // A node that a rule has just made has the one use that the rule gives it.
  return id < simplifier->uses.count ? simplifier->uses.items[id] : (Uses){.single = true};
}

static NodeId apply_rules(Simplifier *simplifier, const Node *like, const NodeId *operands) {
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
    NodeId in_pieces = distribute_product(simplifier, &product);
    return in_pieces != NO_NODE ? in_pieces : op_contract(graph, &product);
  }
  NodeId simpler = like->op->form == FORM_VIEW ? simplify_view(simplifier, like, operands[0]) : NO_NODE;
  return simpler != NO_NODE ? simpler : copy_node(graph, like, operands);
}

static bool needs_padding(const Graph *graph, const Node *node) {
  for (int side = 0; node->op == &OP_CONTRACT && side < 2; side++)
    for (int axis = 0; axis < operand_shape(graph, node, side).rank; axis++)
      if (((const Contraction *)node->attributes)->axes[side][axis].offset < 0)
        return true;
  return false;
}

static Uses *classify_uses(const Graph *graph, const int *counts, Arena *arena) {
  int *slices = ARENA_NEW(arena, int, graph->nodes.count), *sums = ARENA_NEW(arena, int, graph->nodes.count);
  int64_t *sliced = ARENA_NEW(arena, int64_t, graph->nodes.count);
  Uses *uses = ARENA_NEW(arena, Uses, graph->nodes.count);
  for (NodeId id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph_node(graph, id);
    uses[id] = (Uses){counts[id] == 1, slices[id] == counts[id] && sliced[id] <= shape_count(node->shape),
                      sums[id] == counts[id]};
    for (int i = 0; counts[id] && i < node->operand_count; i++) {
      slices[node->operands[i]] += node->op == &OP_SLICE;
      sliced[node->operands[i]] += shape_count(node->shape);
      sums[node->operands[i]] += node->op->form == FORM_NEST && !needs_padding(graph, node);
    }
  }
  return uses;
}

static void note_uses(Simplifier *simplifier, NodeId id, Uses uses, NodeId first_new) {
  Graph *graph = simplifier->graph;
  while (simplifier->uses.count < graph->nodes.count)
    VECTOR_PUSH(graph->arena, simplifier->uses, (Uses){.single = true});
  g_assert(id >= 0 && id < simplifier->uses.count);
  // An older node gains these uses beside its own, unless it only takes the place of a wrapper.
  Uses *known = &simplifier->uses.items[id];
  *known = id >= first_new ? uses : (Uses){.single = known->single && uses.single && id == first_new - 1};
}

typedef struct {
  Simplifier simplifier;
  const Uses *uses; // of the old nodes
} Round;

static NodeId rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *context) {
  Round *round = context;
  NodeId first_new = graph->nodes.count;
  round->simplifier.graph = graph;
  NodeId id = apply_rules(&round->simplifier, like, operands);
  note_uses(&round->simplifier, id, round->uses[old], first_new);
  return id;
}

Graph *simplify(const Graph *graph) {
  g_autoptr(Arena) arena = arena_create();
  return rebuild(graph, NULL, rewrite,
                 &(Round){.uses = classify_uses(graph, graph_count_uses(graph, arena), arena)});
}
