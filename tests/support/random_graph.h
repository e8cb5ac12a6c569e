#pragma once

#include "compiler/ir/graph.h"

// A seeded training step of random operations on a batch: it outputs a few values and every gradient, and
// updates its parameters and a momentum in place.
Graph *random_graph(uint32_t seed);
