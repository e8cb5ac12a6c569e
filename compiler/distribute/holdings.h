// What each rank holds of each value of a graph, when the ranks divide its batch. It depends on the graph
// alone, so all of them come to the same answer.
#pragma once

#include "compiler/distribute/batch_cut.h"

typedef enum {
  HOLDS_WHOLE,
  HOLDS_SAMPLES, // its own, along the cut
  HOLDS_TERM,    // of a sum over the ranks
} HoldingKind;

typedef struct {
  HoldingKind kind;
  // Of a whole value: that by which a reader takes its samples, which are then also computed on their own.
  BatchCut cut;
  bool is_added_up; // of a term: here, so that its readers see the whole value
} Holding;

static inline HoldingKind kind_when_read(Holding holding) {
  return holding.is_added_up ? HOLDS_WHOLE : holding.kind;
}

// One for each node. Every ROLE_INPUT has the batch as its first axis. No assigned value is left a term.
Holding *find_holdings(const Graph *graph, const int *uses, int64_t batch, Arena *arena);
