// How the samples of a batch pass through one node, so that it can be computed for some of them alone.
#pragma once

#include "compiler/ir/graph.h"

// Position i of the axis belongs to sample i / inner % batch. A node's cut may also lie along a loop that it
// sums over: those are numbered from SUMMED_AXES on.
typedef struct {
  int axis;
  int64_t inner; // 0 if there is no cut
} BatchCut;

#define NO_CUT ((BatchCut){0})
enum { SUMMED_AXES = MAX_RANK };

static inline bool is_cut(BatchCut cut) {
  return cut.inner > 0;
}

static inline bool is_summed_over(BatchCut cut) {
  return cut.axis >= SUMMED_AXES;
}

// A node of a graph whose inputs have so many samples.
typedef struct {
  const Graph *graph;
  const Node *node;
  int64_t batch;
} Batched;

// False if the node mixes positions along that axis, or has no operands to hand the cut to.
bool can_cut(Batched site, BatchCut cut);

// The node's cut that follows from that of an operand; none if it cannot be cut so.
BatchCut cut_after(Batched site, int operand, BatchCut cut);

// The operand's cut that the node's needs; none if it needs the whole operand.
BatchCut cut_before(Batched site, int operand, BatchCut cut);

// The same operation, in another graph, on operands that are cut down to so many samples.
NodeId copy_cut(Graph *graph, Batched site, BatchCut cut, int64_t samples, const NodeId *operands);
