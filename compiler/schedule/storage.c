#include "compiler/schedule/storage.h"

#include "compiler/ir/primitive.h"

enum {
  // Instructions that cost less than a store and a load: to a CPU's cache, or to a GPU's memory.
  CHEAP_ON_CPU = 6,
  CHEAP_ON_GPU = 40,
  INLINE_LIMIT = 256, // instructions in one stage, beyond which compilers slow down
  VIEW_LIMIT = 256,   // views on one path through a stage, which is built by recursion
  JOIN_LIMIT = 256,   // joins that lie one within another; every access to a piece goes through them all
};

enum { SEVERAL_STREAMS = -2 };

// What computing a node inside a reader would take.
typedef struct {
  int instructions, views;
  NodeId stream;    // the stored value as large as itself that it reads: NO_NODE, one, or SEVERAL_STREAMS
  bool stream_kept; // that value has other readers, so recomputing keeps nothing alive
} Inlining;

typedef struct {
  const Graph *graph;
  Storage *storage;
  Inlining *inlining;
  NodeId *under_views; // of each node: itself, unless it is a view
  int *joins_within;   // of each join: how many levels of them it is home to
  int cheap;
} Planner;

static Form form_of(const Graph *graph, NodeId id) {
  return graph_node(graph, id)->op->form;
}

static int64_t count_of(const Graph *graph, NodeId id) {
  return shape_count(graph_shape(graph, id));
}

static bool repeats_earlier_operand(const Node *node, int operand) {
  return operand > 0 && node->operands[operand] == node->operands[operand - 1];
}

static void count_readers(const Graph *graph, Storage *storage) {
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      storage[graph->variables.items[i].next].readers++;
  for (NodeId id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph_node(graph, id);
    int reads = node->op->form == FORM_VIEW ? storage[id].readers : storage[id].readers > 0;
    for (int i = 0; i < node->operand_count; i++)
      storage[node->operands[i]].readers += repeats_earlier_operand(node, i) ? 0 : reads;
  }
}

// A value that is broadcast would be computed once for each copy. One that is itself made of repeats would
// also cut its reader's loops into runs too short for vectors.
static void store_before_broadcast(Planner *planner, NodeId id) {
  const Graph *graph = planner->graph;
  NodeId source = planner->under_views[id];
  if (form_of(graph, source) != FORM_CONSTANT)
    planner->storage[count_of(graph, source) < count_of(graph, id) ? id : source].stored = true;
}

static void place_piece(Planner *planner, NodeId join, int operand) {
  NodeId id = graph_node(planner->graph, join)->operands[operand];
  Storage *piece = &planner->storage[id];
  Form form = form_of(planner->graph, id);
  bool computed = form == FORM_POINTWISE || form == FORM_NEST || form == FORM_JOIN || form == FORM_GATHER;
  int *within = planner->joins_within;
  if (!computed || piece->home != NO_NODE || piece->varying != planner->storage[join].varying ||
      within[id] == JOIN_LIMIT)
    return;
  *piece = (Storage){piece->readers, true, piece->varying, join, operand};
  within[join] = MAX(within[join], within[id] + 1);
}

// Two kernels may round one expression differently, by fusing a multiply into an add or not. An element must
// equal the maximum that was taken over it, so what is tested for equality is computed only once.
static bool compares_shared_value(const Planner *planner, const Node *node, int operand) {
  NodeId source = planner->under_views[node->operands[operand]];
  return node->op->form == FORM_POINTWISE && *(const ScalarOp *)node->attributes == SCALAR_EQUAL &&
         form_of(planner->graph, source) == FORM_POINTWISE && planner->storage[source].readers > 1;
}

// What the node's own form asks of it and of its operands.
static void store_as_needed(Planner *planner, NodeId id) {
  const Graph *graph = planner->graph;
  const Node *node = graph_node(graph, id);
  Form form = node->op->form;
  planner->storage[id].stored |= form == FORM_NEST || form == FORM_JOIN || form == FORM_SCATTER;
  for (int i = 0; i < node->operand_count; i++) {
    NodeId operand = node->operands[i];
    if (form == FORM_JOIN)
      place_piece(planner, id, i);
    else if ((form == FORM_NEST && node->operand_count == 2) || compares_shared_value(planner, node, i))
      planner->storage[planner->under_views[operand]].stored = true;
    else if (form == FORM_GATHER && i == 0)
      planner->storage[operand].stored = true;
    else if (form != FORM_NEST && count_of(graph, operand) < count_of(graph, id))
      store_before_broadcast(planner, operand);
  }
}

static Inlining inlining_of(const Planner *planner, NodeId id) {
  const Graph *graph = planner->graph;
  const Node *node = graph_node(graph, id);
  Inlining own = {.stream = NO_NODE, .stream_kept = true};
  if (node->op->form == FORM_POINTWISE)
    own.instructions = SCALAR_INFO[*(const ScalarOp *)node->attributes].cost;
  else if (node->op->form == FORM_RANDOM || node->op->form == FORM_GATHER)
    own.instructions = planner->cheap + 1;
  for (int i = 0; i < node->operand_count; i++) {
    NodeId operand = node->operands[i];
    bool is_variable = form_of(graph, operand) == FORM_VARIABLE;
    Inlining part = planner->inlining[operand];
    if (repeats_earlier_operand(node, i))
      continue;
    if (planner->storage[operand].stored || is_variable)
      part = (Inlining){0, 0, operand, is_variable};
    own.instructions += part.instructions;
    own.views = MAX(own.views, part.views + (node->op->form == FORM_VIEW));
    if (count_of(graph, operand) < count_of(graph, id))
      continue;
    int reads = node->op->form == FORM_VIEW ? planner->storage[id].readers : 1;
    if (part.stream != NO_NODE)
      own.stream = own.stream == NO_NODE || own.stream == part.stream ? part.stream : SEVERAL_STREAMS;
    own.stream_kept &= part.stream_kept || planner->storage[operand].readers > reads;
  }
  return own;
}

static bool worth_storing(const Planner *planner, NodeId id) {
  Inlining inlining = planner->inlining[id];
  if (inlining.views > VIEW_LIMIT)
    return true;
  if (form_of(planner->graph, id) == FORM_VIEW || inlining.instructions == 0)
    return false;
  if (planner->storage[id].readers == 1)
    return inlining.instructions > INLINE_LIMIT;
  return inlining.instructions > planner->cheap || inlining.stream == SEVERAL_STREAMS ||
         !inlining.stream_kept;
}

// Work that is the same in every run is kept out of the stages that are not.
static void store_invariant_operands(Planner *planner, NodeId id) {
  const Node *node = graph_node(planner->graph, id);
  for (int i = 0; planner->storage[id].varying && i < node->operand_count; i++) {
    NodeId source = planner->under_views[node->operands[i]];
    if (!planner->storage[source].varying && planner->inlining[source].instructions > CHEAP_ON_CPU)
      planner->storage[source].stored = true;
  }
}

// The unfused baseline: every operation stores its result, as a framework's would.
static void store_operands(Planner *planner, NodeId id) {
  const Node *node = graph_node(planner->graph, id);
  for (int i = 0; i < node->operand_count; i++)
    if (planner->inlining[node->operands[i]].instructions > 0 &&
        form_of(planner->graph, node->operands[i]) != FORM_VIEW)
      planner->storage[node->operands[i]].stored = true;
}

Storage *plan_storage(const Graph *graph, const CompileOptions *options, Arena *arena) {
  Storage *storage = ARENA_NEW(arena, Storage, graph->nodes.count);
  Planner planner = {graph,
                     storage,
                     ARENA_NEW(arena, Inlining, graph->nodes.count),
                     ARENA_NEW(arena, NodeId, graph->nodes.count),
                     ARENA_NEW(arena, int, graph->nodes.count),
                     options->target.dialect == DIALECT_C ? CHEAP_ON_CPU : CHEAP_ON_GPU};
  count_readers(graph, storage);
  const bool *varying = graph_find_varying(graph, arena);
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    planner.under_views[id] =
        form_of(graph, id) == FORM_VIEW ? planner.under_views[graph_node(graph, id)->operands[0]] : id;
    storage[id].home = NO_NODE;
    storage[id].varying = varying[id];
    if (storage[id].readers)
      store_as_needed(&planner, id);
  }
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    if (!storage[id].readers)
      continue;
    (options->switched_off & SWITCH_OFF_INLINING ? store_operands : store_invariant_operands)(&planner, id);
    planner.inlining[id] = inlining_of(&planner, id);
    storage[id].stored |= worth_storing(&planner, id);
  }
  return storage;
}
