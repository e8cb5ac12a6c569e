#include "compiler/distribute/distribute.h"

#include "compiler/distribute/holdings.h"
#include "compiler/simplify/rebuild.h"
#include "ops/primitives.h"

typedef struct {
  const Graph *whole_graph;
  BatchShare share;
  Arena *arena;
  const Holding *holdings;
  Graph *graph;         // the rank's
  NodeId *whole, *own;  // in it, for each node of the whole graph; `own` is its samples or its term
  VECTOR(NodeId) terms; // for each variable: NO_NODE, or what it adds up
} Distributor;

BatchShare batch_share(int64_t batch, int rank, int ranks) {
  int64_t each = batch / ranks, spare = batch % ranks;
  return (BatchShare){batch, rank * each + MIN(rank, spare), each + (rank < spare)};
}

// ---- Between a rank's part of a value and the whole

static NodeId sum_over_ranks(Distributor *self, NodeId term, Shape shape) {
  g_autofree char *name = g_strdup_printf(SUM_PREFIX "%d", self->terms.count);
  VECTOR_PUSH(self->arena, self->terms, op_reshape(self->graph, term, shape));
  return op_variable(self->graph, name, ROLE_STATE, shape);
}

// As [before, samples, after].
static NodeId by_sample(Graph *graph, NodeId x, BatchCut cut, int64_t samples) {
  Shape shape = graph_shape(graph, x);
  int64_t after = cut.inner;
  for (int axis = cut.axis + 1; axis < shape.rank; axis++)
    after *= shape.size[axis];
  return op_reshape(graph, x, SHAPE(shape_count(shape) / samples / after, samples, after));
}

// Samples are put together as a sum too, each rank's among zeros.
static NodeId whole_value(Distributor *self, NodeId id) {
  BatchShare share = self->share;
  if (self->whole[id] == NO_NODE) {
    NodeId samples = by_sample(self->graph, self->own[id], self->holdings[id].cut, share.count);
    NodeId padded = op_pad(self->graph, samples, 1, share.first, share.batch - share.first - share.count);
    self->whole[id] = sum_over_ranks(self, padded, graph_shape(self->whole_graph, id));
  }
  return self->whole[id];
}

static NodeId own_samples(Distributor *self, NodeId id, BatchCut cut) {
  Holding holding = self->holdings[id];
  if (holding.kind != HOLDS_TERM && holding.cut.axis == cut.axis && holding.cut.inner == cut.inner)
    return self->own[id];
  BatchShare share = self->share;
  Shape shape = graph_shape(self->whole_graph, id);
  NodeId whole = whole_value(self, id);
  if (shape.size[cut.axis] == share.batch)
    return op_slice(self->graph, whole, cut.axis, share.first, share.count, 1);
  shape.size[cut.axis] = shape.size[cut.axis] / share.batch * share.count;
  NodeId all = by_sample(self->graph, whole, cut, share.batch);
  return op_reshape(self->graph, op_slice(self->graph, all, 1, share.first, share.count, 1), shape);
}

// ---- The rank's graph

static NodeId copy_uncut(Distributor *self, const Node *node, NodeId *operands) {
  for (int i = 0; i < node->operand_count; i++) {
    NodeId operand = node->operands[i];
    bool is_term = kind_when_read(self->holdings[operand]) == HOLDS_TERM;
    operands[i] = is_term ? self->own[operand] : whole_value(self, operand);
  }
  return copy_node(self->graph, node, operands);
}

static NodeId copy_for_samples(Distributor *self, const Node *node, BatchCut cut, NodeId *operands) {
  Batched site = {self->whole_graph, node, self->share.batch};
  for (int i = 0; i < node->operand_count; i++) {
    BatchCut needed = cut_before(site, i, cut);
    NodeId operand = node->operands[i];
    operands[i] = is_cut(needed) ? own_samples(self, operand, needed) : whole_value(self, operand);
  }
  return copy_cut(self->graph, site, cut, self->share.count, operands);
}

static void copy(Distributor *self, NodeId id) {
  const Node *node = graph_node(self->whole_graph, id);
  Holding holding = self->holdings[id];
  NodeId *operands = ARENA_NEW(self->arena, NodeId, node->operand_count);
  graph_set_origin(self->graph, node->origin);
  self->whole[id] = holding.kind == HOLDS_WHOLE ? copy_uncut(self, node, operands) : NO_NODE;
  if (is_cut(holding.cut) && node->op != &OP_VARIABLE)
    self->own[id] = copy_for_samples(self, node, holding.cut, operands);
  else if (holding.kind != HOLDS_WHOLE)
    self->own[id] = copy_uncut(self, node, operands);
  if (node->op == &OP_VARIABLE)
    self->graph->variables.items[*(const int32_t *)node->attributes].node =
        holding.kind == HOLDS_WHOLE ? self->whole[id] : self->own[id];
  if (holding.is_added_up)
    self->whole[id] = sum_over_ranks(self, self->own[id], node->shape);
}

static void copy_all(Distributor *self, const int *uses) {
  const Graph *whole_graph = self->whole_graph;
  for (int i = 0; i < whole_graph->variables.count; i++) {
    Variable variable = whole_graph->variables.items[i];
    if (variable.role == ROLE_INPUT)
      variable.shape.size[0] = self->share.count;
    graph_declare(self->graph, variable.name, variable.role, variable.shape);
    VECTOR_PUSH(self->arena, self->terms, NO_NODE);
  }
  for (NodeId id = 0; id < whole_graph->nodes.count; id++)
    if (uses[id])
      copy(self, id);
  for (int i = 0; i < whole_graph->variables.count; i++) {
    NodeId next = whole_graph->variables.items[i].next;
    self->graph->variables.items[i].next = next == NO_NODE ? NO_NODE : whole_value(self, next);
  }
}

// ---- Rounds

static NodeId term_behind(const Distributor *self, NodeId id) {
  const Node *node = graph_node(self->graph, id);
  return node->op == &OP_VARIABLE ? self->terms.items[*(const int32_t *)node->attributes] : NO_NODE;
}

// For each node, how many sums over the ranks must come one after another before it.
static int *count_rounds(const Distributor *self) {
  int *rounds = ARENA_NEW(self->arena, int, self->graph->nodes.count);
  for (NodeId id = 0; id < self->graph->nodes.count; id++) {
    const Node *node = graph_node(self->graph, id);
    NodeId term = term_behind(self, id);
    rounds[id] = term == NO_NODE ? 0 : rounds[term] + 1;
    for (int i = 0; i < node->operand_count; i++)
      rounds[id] = MAX(rounds[id], rounds[node->operands[i]]);
  }
  return rounds;
}

// From the last round back, so that each adds up only what a later one reads.
static GPtrArray *split_into_rounds(const Distributor *self) {
  const Graph *graph = self->graph;
  const int *rounds = count_rounds(self);
  int count = graph->variables.count, last = 0;
  for (int i = 0; i < count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      last = MAX(last, rounds[graph->variables.items[i].next]);
  bool *is_read = ARENA_NEW(self->arena, bool, count);
  NodeId *roots = ARENA_NEW(self->arena, NodeId, count);
  GPtrArray *graphs = g_ptr_array_new_with_free_func((GDestroyNotify)graph_destroy);
  for (int round = last; round >= 0; round--) {
    for (int i = 0; i < count; i++) {
      NodeId term = self->terms.items[i];
      roots[i] = term != NO_NODE && is_read[i] && rounds[term] == round ? term : NO_NODE;
    }
    Graph *part = rebuild(graph, round == last ? NULL : roots, NULL, NULL);
    g_ptr_array_insert(graphs, 0, part);
    for (int i = 0; i < count; i++) {
      is_read[i] |= part->variables.items[i].node != NO_NODE;
      part->variables.items[i].is_assigned_elsewhere =
          self->terms.items[i] != NO_NODE || graph->variables.items[i].next != NO_NODE;
    }
  }
  return graphs;
}

GPtrArray *distribute(const Graph *graph, BatchShare share) {
  g_assert(graph->loops.count == 0 && share.count > 0);
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(Graph) own_graph = graph_create();
  const int *uses = graph_count_uses(graph, arena);
  Distributor self = {graph,
                      share,
                      arena,
                      find_holdings(graph, uses, share.batch, arena),
                      own_graph,
                      .whole = ARENA_NEW(arena, NodeId, graph->nodes.count),
                      .own = ARENA_NEW(arena, NodeId, graph->nodes.count)};
  copy_all(&self, uses);
  g_assert(self.terms.items);
  return split_into_rounds(&self);
}
