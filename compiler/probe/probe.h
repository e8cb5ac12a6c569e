// Finds the operation at which a value of a graph stopped being finite.
#pragma once

#include "compiler/ir/graph.h"

// For each node that is watched, how many of its elements are not finite.
#define OUTPUT_FAULTS "output.faults"

// A graph that reads what `graph` does, watches all that leads to `root`, and assigns only OUTPUT_FAULTS.
// `graph` must outlive it.
Graph *probe_create(const Graph *graph, NodeId root);

// The first node whose fault reaches the root, given what the probe found; one that a `select` drops does not
// count. NO_NODE if the root was finite.
NodeId probe_blame(const Graph *graph, NodeId root, const float *faults);

// Appends the operation and where it came from, for a user.
void probe_describe(GString *out, const Graph *graph, NodeId id);
