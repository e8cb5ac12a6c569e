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

// A graph whose outputs are the results and the gradients of every case.
Graph *op_cases_graph(void);
