// Rebuilds a graph with its live nodes only, rewriting each by the rules of rules.h. Interning the rebuilt
// nodes merges the common subexpressions that the rewrites uncover.
//
// The rules hold for real numbers: they may round differently, and 0 * x is 0 even if x is not finite.
// In the result no window leaves its operand and nothing stops a gradient, so it is for running only.
#pragma once

#include "compiler/ir/graph.h"

typedef enum { PRODUCTS_REGROUPED, PRODUCTS_AS_WRITTEN } Grouping;

Graph *simplify(const Graph *graph, Grouping grouping);
