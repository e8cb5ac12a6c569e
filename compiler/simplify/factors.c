#include "compiler/simplify/factors.h"

static bool is_scaling(const Graph *graph, const Node *node) {
  return node->op == &OP_POINTWISE && *(const ScalarOp *)node->attributes == SCALAR_MUL &&
         shape_count(operand_shape(graph, node, 1)) == 1 &&
         shape_equal(operand_shape(graph, node, 0), node->shape);
}

NodeId product_beneath(const Graph *graph, NodeId id) {
  enum { MOST_WRAPPERS = 64 }; // each node of a chain asks, so a search to its end would be quadratic
  for (int passed = 0; passed < MOST_WRAPPERS; passed++) {
    const Node *node = graph_node(graph, id);
    if (node->op != &OP_RESHAPE && node->op != &OP_PERMUTE && !is_scaling(graph, node))
      return node->op == &OP_CONTRACT ? id : NO_NODE;
    id = node->operands[0];
  }
  return NO_NODE;
}

Mask atom_set(Atoms atoms) {
  Mask set = 0;
  for (int i = 0; i < atoms.count; i++)
    set |= mask_of(atoms.atoms[i]);
  return set;
}

int64_t atom_trips(const Triple *triple, Mask atoms) {
  int64_t trips = 1;
  for (int atom = 0; atom < triple->atom_count; atom++)
    trips *= mask_has(atoms, atom) ? triple->extent[atom] : 1;
  return trips;
}

static bool append(Atoms *atoms, int atom) {
  if (atoms->count < MAX_RANK)
    atoms->atoms[atoms->count++] = atom;
  else
    return false;
  return true;
}

static bool append_all(Atoms *atoms, Atoms more) {
  for (int i = 0; i < more.count; i++)
    if (!append(atoms, more.atoms[i]))
      return false;
  return true;
}

// An axis of size 1 has no atom.
static bool add_atom(Triple *triple, int64_t extent, Atoms *atoms) {
  if (extent == 1)
    return true;
  if (triple->atom_count == MAX_LABELS)
    return false;
  triple->extent[triple->atom_count] = extent;
  return append(atoms, triple->atom_count++);
}

static bool insert_after(Atoms *atoms, int atom, int inner) {
  Atoms old = *atoms;
  atoms->count = 0;
  for (int i = 0; i < old.count; i++)
    if (!append(atoms, old.atoms[i]) || (old.atoms[i] == atom && !append(atoms, inner)))
      return false;
  return true;
}

// Leaves the atom `outer` trips, and puts a new one for the rest behind it everywhere.
static bool split_atom(Triple *triple, int atom, int64_t outer, Atoms *order) {
  int inner = triple->atom_count;
  if (triple->extent[atom] % outer != 0 || !add_atom(triple, triple->extent[atom] / outer, &(Atoms){0}))
    return false;
  triple->extent[atom] = outer;
  return insert_after(&triple->factors[0].atoms, atom, inner) &&
         insert_after(&triple->factors[1].atoms, atom, inner) && insert_after(order, atom, inner);
}

// Deals atoms in row-major order to the axes of a shape.
static bool deal_atoms(Triple *triple, Atoms order, Shape shape, Atoms *axes) {
  for (int axis = 0, next = 0; axis < shape.rank; axis++) {
    axes[axis].count = 0;
    for (int64_t left = shape.size[axis]; left > 1; next++) {
      int atom = order.atoms[next];
      if (left % triple->extent[atom] != 0 && !split_atom(triple, atom, left, &order))
        return false;
      append(&axes[axis], atom);
      left /= triple->extent[atom];
    }
  }
  return true;
}

static bool gather_atoms(const Graph *graph, const Node *product, int side, const Atoms *loops,
                         Factor *factor) {
  const AxisMap *axes = ((const Contraction *)product->attributes)->axes[side];
  *factor = (Factor){.node = product->operands[side]};
  for (int axis = 0; axis < operand_shape(graph, product, side).rank; axis++)
    if (axes[axis].tap != NO_LOOP || !append_all(&factor->atoms, loops[axes[axis].loop]))
      return false;
  return true;
}

static bool join_axes(const Atoms *axes, const int *order, int count, Atoms *joined) {
  joined->count = 0;
  for (int axis = 0; axis < count; axis++)
    if (!append_all(joined, axes[order ? order[axis] : axis]))
      return false;
  return true;
}

// Sets the first two factors, and gives the node's atoms in row-major order.
static bool trace(const Graph *graph, NodeId id, Triple *triple, Atoms *order) {
  const Node *node = graph_node(graph, id);
  Atoms axes[MAX_LABELS] = {0};
  if (node->op == &OP_CONTRACT) {
    const Contraction *contraction = node->attributes;
    for (int loop = 0; loop < contraction->loop_count; loop++)
      add_atom(triple, contraction->extent[loop], &axes[loop]);
    return gather_atoms(graph, node, 0, axes, &triple->factors[0]) &&
           gather_atoms(graph, node, 1, axes, &triple->factors[1]) &&
           join_axes(axes, NULL, contraction->rank, order);
  }
  if (!trace(graph, node->operands[0], triple, order))
    return false;
  if (node->op == &OP_PERMUTE)
    return deal_atoms(triple, *order, operand_shape(graph, node, 0), axes) &&
           join_axes(axes, node->attributes, node->shape.rank, order);
  if (node->op == &OP_RESHAPE)
    return true;
  bool first = triple->scale == NO_NODE;
  triple->scale = node->operands[1];
  return first;
}

bool find_triple(const Graph *graph, NodeId outer, int side, Triple *triple) {
  const Node *node = graph_node(graph, outer);
  const Contraction *contraction = node->attributes;
  Shape shape = operand_shape(graph, node, side);
  *triple = (Triple){.scale = NO_NODE};
  Atoms order, axes[MAX_RANK], loops[MAX_LABELS] = {0};
  if (!trace(graph, node->operands[side], triple, &order) || !deal_atoms(triple, order, shape, axes))
    return false;
  Mask known = 0;
  for (int axis = 0; axis < shape.rank; axis++) {
    AxisMap map = contraction->axes[side][axis];
    if (map.tap != NO_LOOP)
      return false;
    loops[map.loop] = axes[axis];
    known |= mask_of(map.loop);
  }
  for (int loop = 0; loop < contraction->loop_count; loop++)
    if (!mask_has(known, loop) && !add_atom(triple, contraction->extent[loop], &loops[loop]))
      return false;
  return gather_atoms(graph, node, !side, loops, &triple->factors[2]) &&
         join_axes(loops, NULL, contraction->rank, &triple->result);
}
