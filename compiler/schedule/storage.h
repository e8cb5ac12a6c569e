// Which values of a graph go to memory. All others are computed again inside each stage that reads them.
#pragma once

#include "compiler/compile.h"

typedef struct {
  int readers; // live nodes and assignments, looking through views
  bool stored;
  bool varying; // depends on a variable that varies
  // The join in whose buffer it is stored, as that operand; NO_NODE if it has a buffer of its own.
  NodeId home;
  int home_operand;
} Storage;

// One for each node; a dead node has no readers.
Storage *plan_storage(const Graph *graph, const CompileOptions *options, Arena *arena);
