// Graphs that reach what single primitives do not: fused kernels, and a GPU's library of products.
#pragma once

#include "compiler/ir/graph.h"

// A convolution, a norm, attention and a gate in a row, forward and backward.
Graph *fused_layers_graph(void);

// A dense layer, large enough for a library, and then its product with a vector. The interpreter would need
// many seconds for (x w) v but none for x (w v), which means the same: Freivalds's check.
typedef enum { MATRICES_FIRST, VECTOR_FIRST } Association;
typedef enum { FORWARD_ONLY, WITH_GRADIENTS } Passes;

Graph *large_product_graph(Association association, Passes passes);
