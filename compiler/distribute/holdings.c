// A sum over the batch leaves each rank with a term. Terms pass through all that is linear, as the rest of a
// backward pass is, and so are added up once for each weight: where an optimiser or a root needs them whole.
#include "compiler/distribute/holdings.h"

#include "ops/primitives.h"

typedef struct {
  const Graph *graph;
  const int *uses;
  int64_t batch;
  Holding *holdings;
  bool changed;
} Analysis;

static Batched site_of(const Analysis *self, NodeId id) {
  return (Batched){self->graph, graph_node(self->graph, id), self->batch};
}

static bool is_term(const Analysis *self, NodeId id) {
  return kind_when_read(self->holdings[id]) == HOLDS_TERM;
}

static bool is_zero(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  return node->op == &OP_BROADCAST ? is_zero(graph, node->operands[0])
                                   : node->op == &OP_CONSTANT && *(const double *)node->attributes == 0;
}

static bool are_terms_from(const Analysis *self, const Node *node, int first) {
  for (int i = 0; i < node->operand_count; i++)
    if (i < first ? is_term(self, node->operands[i])
                  : !is_term(self, node->operands[i]) && !is_zero(self->graph, node->operands[i]))
      return false;
  return true;
}

// In those of its operands that are terms, of which there is one at least.
static bool is_linear(const Analysis *self, const Node *node) {
  if (node->op == &OP_REDUCE)
    return ((const ReduceAttributes *)node->attributes)->combiner == COMBINE_SUM;
  if (node->op == &OP_GATHER || node->op == &OP_SCATTER_ADD)
    return !is_term(self, node->operands[1]);
  if (node->op->form == FORM_VIEW || node->op->form == FORM_JOIN)
    return are_terms_from(self, node, 0);
  if (node->op == &OP_RANDOM)
    return false;
  switch (node->op == &OP_CONTRACT ? SCALAR_MUL : *(const ScalarOp *)node->attributes) {
  case SCALAR_NEG:
  case SCALAR_STOP_GRADIENT:
  case SCALAR_ADD:
  case SCALAR_SUB:
    return are_terms_from(self, node, 0);
  case SCALAR_SELECT:
    return are_terms_from(self, node, 1);
  case SCALAR_MUL:
    return is_term(self, node->operands[0]) != is_term(self, node->operands[1]);
  case SCALAR_DIV:
    return !is_term(self, node->operands[1]);
  default:
    return false;
  }
}

static NodeId only_term_before(const Analysis *self, NodeId id) {
  const Node *node = graph_node(self->graph, id);
  NodeId found = NO_NODE;
  for (int i = 0; i < node->operand_count; i++)
    if (is_term(self, node->operands[i])) {
      if (found != NO_NODE)
        return NO_NODE;
      found = node->operands[i];
    }
  return found;
}

// Or what it was before it was scaled, since the backward pass has that sooner; or a smaller one that it has
// grown from.
static void add_up(Analysis *self, NodeId id) {
  if (!is_term(self, id))
    return;
  NodeId smallest = id;
  for (NodeId before; (before = only_term_before(self, id)) != NO_NODE; id = before)
    if ((id == smallest && graph_node(self->graph, id)->op == &OP_POINTWISE) ||
        shape_count(graph_shape(self->graph, before)) < shape_count(graph_shape(self->graph, smallest)))
      smallest = before;
  self->holdings[smallest].is_added_up = self->changed = true;
}

static Holding follow_operands(Analysis *self, NodeId id) {
  const Node *node = graph_node(self->graph, id);
  const Variable *variable = graph_node_variable(self->graph, id);
  if (variable && variable->role == ROLE_INPUT)
    return (Holding){HOLDS_SAMPLES, .cut = {0, 1}};
  BatchCut cut = NO_CUT;
  bool has_samples = false, has_term = false;
  for (int i = 0; i < node->operand_count; i++) {
    Holding operand = self->holdings[node->operands[i]];
    has_term |= is_term(self, node->operands[i]);
    has_samples |= operand.kind == HOLDS_SAMPLES;
    if (operand.kind == HOLDS_SAMPLES && !is_cut(cut))
      cut = cut_after(site_of(self, id), i, operand.cut);
  }
  if (has_term && !has_samples && is_linear(self, node))
    return (Holding){.kind = HOLDS_TERM};
  for (int i = 0; i < node->operand_count; i++)
    add_up(self, node->operands[i]);
  return (Holding){!is_cut(cut) ? HOLDS_WHOLE : is_summed_over(cut) ? HOLDS_TERM : HOLDS_SAMPLES, .cut = cut};
}

// A term that is added up is whole for its earlier readers too, which takes another pass.
static void follow_all(Analysis *self) {
  const Graph *graph = self->graph;
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    if (!self->uses[id])
      continue;
    bool is_added_up = self->holdings[id].is_added_up;
    self->holdings[id] = follow_operands(self, id);
    self->holdings[id].is_added_up = is_added_up && self->holdings[id].kind == HOLDS_TERM;
  }
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      add_up(self, graph->variables.items[i].next);
}

// So that work on noise, or on copies of a weight, is divided as that on the data is.
static void cut_whole_values(const Analysis *self) {
  for (NodeId id = self->graph->nodes.count - 1; id >= 0; id--) {
    Batched site = site_of(self, id);
    for (int i = 0; is_cut(self->holdings[id].cut) && i < site.node->operand_count; i++) {
      Holding *operand = &self->holdings[site.node->operands[i]];
      BatchCut cut = cut_before(site, i, self->holdings[id].cut);
      if (operand->kind == HOLDS_WHOLE && !is_cut(operand->cut) && is_cut(cut) &&
          can_cut(site_of(self, site.node->operands[i]), cut))
        operand->cut = cut;
    }
  }
}

Holding *find_holdings(const Graph *graph, const int *uses, int64_t batch, Arena *arena) {
  Analysis self = {graph, uses, batch, ARENA_NEW(arena, Holding, graph->nodes.count), .changed = true};
  while (self.changed) {
    self.changed = false;
    follow_all(&self);
  }
  cut_whole_values(&self);
  return self.holdings;
}
