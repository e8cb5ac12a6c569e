// Checks a device against the float64 interpreter, and gradients against finite differences.
#pragma once

#include "runtime/selftest/comparison.h"
#include "runtime/selftest/op_cases.h"
#include "tests/support/test.h"

// Runs the graph twice on a new engine, and fails unless each variable that it assigns agrees with the
// interpreter's, to `tolerance` times its largest element or times 1.
void assert_runs_as_interpreted(const Graph *graph, const EngineOptions *options, double tolerance);

// Fails unless `gradient` is that of the scalar `loss` with respect to the variable node `input`.
void assert_gradient(const Graph *graph, NodeId loss, NodeId input, NodeId gradient);
