// What `bench` times: a training step, or else one run of the prediction or of the entry point. Either
// includes sending the inputs and waiting for a result.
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
  TensorSet *inputs, *outputs;
} Workload;

// `batch` is that of a prediction.
Workload *workload_create(Experiment *experiment, Engine *engine, int64_t batch, GError **error);
void workload_destroy(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_destroy)

bool workload_step(Workload *workload, GError **error);
