// Copying a graph's live nodes into a new one, each through a rule.
#pragma once

#include "compiler/ir/graph.h"

// Gives the node that takes the place of `old`, which is `like` but for its new operands.
typedef NodeId Rewrite(Graph *graph, NodeId old, const Node *like, const NodeId *operands, void *context);

// The new graph has the same variables, and assigns variable i the value of the old node roots[i], unless
// that is NO_NODE. With no roots it makes the same assignments, and with no rule it copies.
Graph *rebuild(const Graph *old, const NodeId *roots, Rewrite *rewrite, void *context);

NodeId copy_node(Graph *graph, const Node *like, const NodeId *operands);
