// Rebuilds a graph with its live nodes only, rewriting each by the rules of rules.h. Interning the rebuilt
// nodes merges the common subexpressions that the rewrites uncover.
//
// The rules hold for real numbers: they may round differently, and 0 * x is 0 even if x is not finite.
// In the result no window leaves its operand and nothing stops a gradient, so it is for running only.
#pragma once

#include "compiler/ir/graph.h"

Graph *simplify(const Graph *graph);

// These two take a simplified graph, and leave more for `simplify` to do. Each gives NULL if it changes
// nothing.

// Puts chains of products in their cheapest order.
Graph *regroup_products(const Graph *graph);

// Halves the multiplications of convolutions that are three wide, where that pays on a CPU with such vectors.
Graph *shorten_convolutions(const Graph *graph, int lanes);

// For a CPU with such vectors: rounds the operands of products to bfloat16, where that pays. Nothing may
// simplify or interpret the result.
Graph *pair_terms(const Graph *graph, int lanes);
