// Reverse-mode differentiation. Gradients are ordinary nodes of the same graph, so they can be
// differentiated again.
#pragma once

#include "compiler/ir/graph.h"

// gradients[i] is the gradient of the sum of `output`'s elements with respect to node inputs[i], which may
// be any node; it is NO_NODE where the output does not depend on that node. If the graph outgrows
// MAX_NODES, this stops with the gradients unfinished, and the caller must refuse the graph.
// Returns the number of operands that it went back to, which measures the work even if no node is new.
int64_t differentiate(Graph *graph, NodeId output, const NodeId *inputs, int count, NodeId *gradients);
