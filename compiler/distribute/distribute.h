// One rank's part of a graph whose batch several ranks divide. Together they compute what the graph does, for
// any graph: whatever crosses samples becomes a sum over the ranks, and random numbers keep their places.
#pragma once

#include "compiler/ir/graph.h"

// The samples `first` to `first + count - 1` of so many.
typedef struct {
  int64_t batch, first, count;
} BatchShare;

// The first ranks have one sample more, if they must. The batch is no smaller than the number of ranks.
BatchShare batch_share(int64_t batch, int rank, int ranks);

// The graphs run in turn. Each but the last assigns only variables named SUM_PREFIX, which must be added up
// over the ranks before the next; they are the same, in the same order, on every rank. The last makes the
// graph's own assignments. Nothing else passes from one to the next: each computes again what it needs.
//
// The graph has no loops, and the batch is the first axis of every ROLE_INPUT. Gives an array of Graph.
GPtrArray *distribute(const Graph *graph, BatchShare share);
