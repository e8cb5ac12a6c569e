// What `bench` times: a training step, from drawing its batch to reading its loss, or else one run of the
// prediction or of the entry point, on inputs that are on the device already.
#pragma once

#include "runtime/training/trainer.h"
#include "tools/nsmc/experiment.h"

typedef struct {
  Engine *engine;
  const Graph *graph;
  Executable *executable;
  // Training owns those through these,
  TrainingPlan *plan;
  Trainer *trainer;
  // and anything else through these.
  Graph *own_graph;
  Executable *own_executable;
} Workload;

// `batch` is that of a prediction.
Workload *workload_create(Experiment *experiment, GraphChoice choice, Engine *engine, int64_t batch,
                          GError **error);
void workload_destroy(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_destroy)

// Starts the steps one after another, and waits only at the end.
bool workload_run(Workload *workload, int64_t steps, GError **error);
