// Products in a form that reshapes cannot hide: each axis is a run of atoms, the finest indices that any of
// the tensors needs.
#pragma once

#include "ops/primitives.h"

typedef struct {
  int count;
  int atoms[MAX_RANK];
} Atoms;

// A tensor, reshaped to one axis for each of its atoms.
typedef struct {
  NodeId node;
  Atoms atoms;
} Factor;

// (a b) c, summed over the atoms that the result lacks, times a scale.
typedef struct {
  Factor factors[3];
  Atoms result;
  int64_t extent[MAX_LABELS];
  int atom_count;
  NodeId scale; // of one element; NO_NODE for 1
} Triple;

// The product that `id` is, under reshapes, permutations and a factor of one element; else NO_NODE.
NodeId product_beneath(const Graph *graph, NodeId id);

// Of a product whose operand `side` has a product beneath it. False if either has a window, or if their axes
// cut across each other.
bool find_triple(const Graph *graph, NodeId outer, int side, Triple *triple);

Mask atom_set(Atoms atoms);
int64_t atom_trips(const Triple *triple, Mask atoms);
