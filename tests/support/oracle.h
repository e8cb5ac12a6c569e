// Checks a device against the float64 interpreter, and gradients against finite differences.
#pragma once

#include "ops/ops.h"
#include "runtime/engine.h"
#include "tests/support/test.h"

// Seeded values for the graph's variables, uniform in (-1, 1) and exact in float32; whole numbers for the
// clock.
const double **random_variables(const Graph *graph, uint32_t seed, Arena *arena);

// Runs the graph twice on a new engine, and fails unless each variable that it assigns agrees with the
// interpreter's, to `tolerance` times its largest element or times 1.
void assert_runs_as_interpreted(const Graph *graph, const EngineOptions *options, double tolerance);

// The sum of `value` times fixed irregular weights: a scalar that every element of it moves.
NodeId weighted_sum(Graph *graph, NodeId value);

// Fails unless `gradient` is that of the scalar `loss` with respect to the variable node `input`.
void assert_gradient(const Graph *graph, NodeId loss, NodeId input, NodeId gradient);
