// One table of small graphs that covers every primitive, on sizes that fill no vector evenly.
#pragma once

#include "ops/ops.h"

enum { MAX_CASE_INPUTS = 3 };

typedef struct {
  const char *name;
  NodeId inputs[MAX_CASE_INPUTS];
  int input_count;
  NodeId result;
} OpCase;

int op_case_count(void);

// Adds case `number` to the graph, on input variables of its own.
OpCase op_case_build(Graph *graph, int number);

// The sum of `value` times fixed irregular weights: a scalar that every element of it moves.
NodeId weighted_sum(Graph *graph, NodeId value);

// Declares the outputs "grad.NAME.0" and so on, for those inputs that the sum of `loss` depends on.
void output_gradients(Graph *graph, const char *name, NodeId loss, const NodeId *inputs, int count);

// A graph whose outputs are the results and the gradients of every case.
Graph *op_cases_graph(void);
