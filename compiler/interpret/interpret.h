// The float64 meaning of a graph: slow and obvious, the oracle of every test.
#pragma once

#include "compiler/ir/graph.h"

// The row-major elements of node `root`, allocated in `arena`. variables[i] holds the elements of the
// graph's variable i; NULL stands for zeros.
const double *interpret(const Graph *graph, NodeId root, const double *const *variables, Arena *arena);

// The same for every variable's new value; NULL for those that the graph does not assign.
const double **interpret_run(const Graph *graph, const double *const *variables, Arena *arena);
