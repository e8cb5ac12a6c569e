// Builders like those of ops.h that give the simplest node they know for the same value.
#pragma once

#include "ops/primitives.h"

// How a value was used in the old graph, which tells whether a rewrite that takes it apart leaves it dead.
typedef struct {
  bool single;
  bool only_split;  // by slices that together take no element twice
  bool only_summed; // by products and sums that take it as it is
} Uses;

typedef struct {
  Graph *graph;      // the new one
  VECTOR(Uses) uses; // of its nodes
} Simplifier;

Uses uses_of(const Simplifier *simplifier, NodeId id);

// The node `like` of the old graph, on new operands; NO_NODE if no rule applies.
NodeId simplify_view(Simplifier *simplifier, const Node *like, NodeId x);

NodeId simplify_pointwise(Simplifier *simplifier, ScalarOp op, const NodeId *operands);
NodeId simplify_reduce(Simplifier *simplifier, ReduceAttributes reduce, NodeId x);

// The sum of two tensors that are zero wherever the other is not, as their concatenation; else NO_NODE.
// The gradient of a split is such a sum.
NodeId simplify_disjoint_sum(Graph *graph, NodeId a, NodeId b);

// Each gives NO_NODE if it does not apply.
NodeId distribute_slice(Simplifier *simplifier, NodeId x, SliceAttributes slice);
NodeId distribute_product(Simplifier *simplifier, const Product *product);
NodeId distribute_sum(Simplifier *simplifier, NodeId x, Mask axes);

// Whether every element of the node is the same constant.
bool is_uniform(const Graph *graph, NodeId id, double *value);
