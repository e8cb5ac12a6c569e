// Predicting whole trajectories from their first frames.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/engine.h"

typedef struct {
  DataPart part;
  // How many frames are predicted from one start; the last of them is the next start. 0: all of them.
  int64_t horizon;
  int64_t seed;
  // If set, it is called with the number of frames predicted so far.
  void (*on_progress)(void *context, int64_t done, int64_t total);
  void *context;
} Rollout;

// The module's `predict` declaration, at a batch size that suits the rollout.
Graph *rollout_graph(Module *module, DataFacts facts, const Rollout *rollout, GError **error);

// A data set of the part's size, whose first frames are the given ones. The engine must hold what the graph
// reads, and have no other executable. A prediction that is not finite is an error.
Dataset *roll_out(Engine *engine, const Graph *graph, const Dataset *given, const Rollout *rollout,
                  GError **error);
