// (a b) c is (a c) b. Where two products follow one another, the order that the author wrote may not be the
// cheapest: attention's values are better multiplied by the output's weights before there is a row of them
// for each query. A result is given up only together with all its readers, so the forward and the backward
// pass, which share it, decide as one.
#include "compiler/simplify/factors.h"
#include "compiler/simplify/rebuild.h"
#include "compiler/simplify/simplify.h"

#include <stdlib.h>

// Multiply-adds that a processor does in the time that it reads or writes a number, or starts a kernel.
static const double COST_OF_ACCESS = 6, COST_OF_KERNEL = 2000;
// The model is too rough for a smaller saving to count.
static const double LEAST_SAVING = 0.08;

enum { UNCHANGED = -1 };

// The third factor meets factor `partner` first.
typedef struct {
  int side, partner;
} Regrouping;

typedef struct {
  NodeId reader;
  Regrouping regrouping;
} Reading;

typedef struct {
  NodeId product;
  VECTOR(Reading) readings;
  int uses; // by anything but the views and scalings that lead to readers
  double saving;
} Candidate;

typedef struct {
  const Graph *graph;
  const bool *varying;
  Regrouping *chosen; // for each node
} Regrouper;

// ---- Prices

static Mask atoms_of(const Triple *triple, int factor) {
  return atom_set(triple->factors[factor].atoms);
}

static double product_cost(const Triple *triple, Mask a, Mask b, Mask result) {
  int64_t accesses = atom_trips(triple, a) + atom_trips(triple, b) + atom_trips(triple, result);
  return (double)atom_trips(triple, a | b) + COST_OF_ACCESS * (double)accesses + COST_OF_KERNEL;
}

// Those of two factors' atoms that the remaining one or the result still needs.
static Mask atoms_kept(const Triple *triple, int last) {
  Mask pair = 0;
  for (int factor = 0; factor < 3; factor++)
    pair |= factor == last ? 0 : atoms_of(triple, factor);
  return pair & (atoms_of(triple, last) | atom_set(triple->result));
}

// What does not vary from run to run is computed once.
static double regrouped_cost(const Regrouper *regrouper, const Triple *triple, int partner) {
  Mask kept = atoms_kept(triple, !partner);
  if (__builtin_popcount(kept) > MAX_RANK || atom_trips(triple, kept) > MAX_ELEMENTS)
    return G_MAXDOUBLE;
  bool varies =
      regrouper->varying[triple->factors[partner].node] || regrouper->varying[triple->factors[2].node];
  return (varies ? product_cost(triple, atoms_of(triple, partner), atoms_of(triple, 2), kept) : 0) +
         product_cost(triple, kept, atoms_of(triple, !partner), atom_set(triple->result));
}

static double written_cost(const Regrouper *regrouper, NodeId product) {
  const Graph *graph = regrouper->graph;
  const Node *node = graph_node(graph, product);
  int64_t accesses = shape_count(operand_shape(graph, node, 0)) + shape_count(operand_shape(graph, node, 1)) +
                     shape_count(node->shape);
  return regrouper->varying[product]
             ? (double)op_product_flops(node) / 2 + COST_OF_ACCESS * (double)accesses + COST_OF_KERNEL
             : 0;
}

// ---- Choosing

static void price(const Regrouper *regrouper, Candidate *candidate) {
  double before = written_cost(regrouper, candidate->product), after = 0;
  for (int i = 0; i < candidate->readings.count; i++) {
    Reading *reading = &candidate->readings.items[i];
    Triple triple;
    if (!find_triple(regrouper->graph, reading->reader, reading->regrouping.side, &triple))
      return;
    double costs[] = {regrouped_cost(regrouper, &triple, 0), regrouped_cost(regrouper, &triple, 1)};
    reading->regrouping.partner = costs[1] < costs[0];
    before += written_cost(regrouper, reading->reader);
    after += MIN(costs[0], costs[1]);
  }
  candidate->saving = after < (1 - LEAST_SAVING) * before ? before - after : 0;
}

static Candidate *list_candidates(const Graph *graph, Arena *arena) {
  Candidate *candidates = ARENA_NEW(arena, Candidate, graph->nodes.count);
  const int *uses = graph_count_uses(graph, arena);
  for (int i = 0; i < graph->variables.count; i++) {
    NodeId next = graph->variables.items[i].next;
    if (next != NO_NODE && product_beneath(graph, next) != NO_NODE)
      candidates[product_beneath(graph, next)].uses++;
  }
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    candidates[id].product = id;
    for (int side = 0; uses[id] && side < node->operand_count; side++) {
      NodeId product = product_beneath(graph, node->operands[side]);
      if (product == NO_NODE || (side == 0 && product == product_beneath(graph, id)))
        continue;
      candidates[product].uses++;
      if (node->op == &OP_CONTRACT && product != product_beneath(graph, node->operands[!side]))
        VECTOR_PUSH(arena, candidates[product].readings, (Reading){id, {side, UNCHANGED}});
    }
  }
  return candidates;
}

static int best_first(const void *a, const void *b) {
  const Candidate *first = a, *second = b;
  return first->saving != second->saving ? (first->saving < second->saving ? 1 : -1)
                                         : first->product - second->product;
}

// A product takes part in one change a round, since the prices assume that it is as it was.
static bool choose(Regrouper *regrouper, Arena *arena) {
  int count = regrouper->graph->nodes.count, worthwhile = 0;
  Candidate *candidates = list_candidates(regrouper->graph, arena);
  for (NodeId id = 0; id < count; id++) {
    regrouper->chosen[id].partner = UNCHANGED;
    if (candidates[id].uses > 0 && candidates[id].uses == candidates[id].readings.count)
      price(regrouper, &candidates[id]);
    if (candidates[id].saving > 0)
      candidates[worthwhile++] = candidates[id];
  }
  qsort(candidates, worthwhile, sizeof *candidates, best_first);
  bool *taken = ARENA_NEW(arena, bool, count);
  for (const Candidate *candidate = candidates; candidate < candidates + worthwhile; candidate++) {
    bool free = !taken[candidate->product];
    for (int i = 0; i < candidate->readings.count; i++)
      free &= !taken[candidate->readings.items[i].reader];
    for (int i = 0; free && i < candidate->readings.count; i++) {
      Reading reading = candidate->readings.items[i];
      taken[reading.reader] = taken[candidate->product] = true;
      regrouper->chosen[reading.reader] = reading.regrouping;
    }
  }
  return worthwhile > 0;
}

// ---- Rewriting

static NodeId as_atoms(Graph *graph, const Triple *triple, Factor factor) {
  Shape shape = {.rank = factor.atoms.count};
  for (int axis = 0; axis < shape.rank; axis++)
    shape.size[axis] = triple->extent[factor.atoms.atoms[axis]];
  const Node *node = graph_node(graph, factor.node);
  while (node->op == &OP_RESHAPE)
    node = graph_node(graph, factor.node = node->operands[0]);
  return op_reshape(graph, factor.node, shape);
}

static Factor multiply(Graph *graph, const Triple *triple, Factor a, Factor b, Atoms result) {
  return (Factor){op_einsum(graph, as_atoms(graph, triple, a), a.atoms.atoms, as_atoms(graph, triple, b),
                            b.atoms.atoms, result.atoms, result.count),
                  result};
}

// The order of operands and of axes follows from the two factors alone, so that the gradients of both the
// other factors find the same product.
static Factor multiply_pair(Graph *graph, const Triple *triple, Factor a, Factor b, Mask kept) {
  int64_t sizes[] = {atom_trips(triple, atom_set(a.atoms)), atom_trips(triple, atom_set(b.atoms))};
  if (sizes[1] > sizes[0] ||
      (sizes[1] == sizes[0] && as_atoms(graph, triple, b) < as_atoms(graph, triple, a)))
    return multiply_pair(graph, triple, b, a, kept);
  Atoms result = {0};
  for (int i = 0; i < a.atoms.count + b.atoms.count; i++) {
    int atom = i < a.atoms.count ? a.atoms.atoms[i] : b.atoms.atoms[i - a.atoms.count];
    if (mask_has(kept, atom))
      result.atoms[result.count++] = atom;
    kept &= ~mask_of(atom);
  }
  return multiply(graph, triple, a, b, result);
}

static NodeId rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *context) {
  Regrouping regrouping = ((const Regrouper *)context)->chosen[old];
  NodeId id = copy_node(graph, like, operands);
  Triple triple;
  if (regrouping.partner == UNCHANGED || !find_triple(graph, id, regrouping.side, &triple))
    return id;
  int last = !regrouping.partner;
  Factor pair = multiply_pair(graph, &triple, triple.factors[regrouping.partner], triple.factors[2],
                              atoms_kept(&triple, last));
  if (triple.scale != NO_NODE)
    pair.node = op_binary(graph, SCALAR_MUL, pair.node, op_reshape(graph, triple.scale, SCALAR_SHAPE));
  return op_reshape(graph, multiply(graph, &triple, triple.factors[last], pair, triple.result).node,
                    like->shape);
}

Graph *regroup_products(const Graph *graph) {
  g_autoptr(Arena) arena = arena_create();
  Regrouper regrouper = {graph, graph_find_varying(graph, arena),
                         ARENA_NEW(arena, Regrouping, graph->nodes.count)};
  return choose(&regrouper, arena) ? rebuild(graph, NULL, rewrite, &regrouper) : NULL;
}
