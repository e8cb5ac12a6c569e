// Builders like those of ops.h that give the simplest node they know for the same value.
#pragma once

#include "ops/primitives.h"

typedef struct {
  Graph *graph; // the new one
  // Whether a node of the new graph stands for a value that had one use, so that taking it apart in a rewrite
  // leaves nothing behind.
  VECTOR(bool) single_use;
} Simplifier;

bool has_single_use(const Simplifier *simplifier, NodeId id);

// The node `like` of the old graph, on new operands; NO_NODE if no rule applies.
NodeId simplify_view(Simplifier *simplifier, const Node *like, NodeId x);

NodeId simplify_pointwise(Simplifier *simplifier, ScalarOp op, const NodeId *operands);
NodeId simplify_reduce(Simplifier *simplifier, ReduceAttributes reduce, NodeId x);

// The sum of two tensors that are zero wherever the other is not, as their concatenation; else NO_NODE.
// The gradient of a split is such a sum.
NodeId simplify_disjoint_sum(Graph *graph, NodeId a, NodeId b);

// Whether every element of the node is the same constant.
bool is_uniform(const Graph *graph, NodeId id, double *value);
