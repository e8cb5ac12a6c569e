// A device against the float64 interpreter, on seeded values.
#pragma once

#include "runtime/engine.h"

// Uniform in (-1, 1) and exact in float32; whole numbers for the clock.
const double **random_variables(const Graph *graph, uint32_t seed, Arena *arena);

typedef struct {
  const Graph *graph;
  // What the interpreter runs: the graph, or a cheaper one of the same meaning and the same variables.
  const Graph *reference;
  // An assigned variable may be off by this share of its largest element, or of 1; any other must not change.
  double tolerance;
  double tolerance_per_product; // more, for each product on the longest path to the variable
} Comparison;

// Runs the graph twice on new values each time, which shows anything stale that a run leaves. The error names
// the first element that is wrong. `worst` becomes the largest miss, in the measure of the tolerance.
bool compare_with_interpreter(Engine *engine, const Comparison *comparison, double *worst, GError **error);
