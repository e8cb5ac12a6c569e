// Everything about a training run that is settled before its first step, so that a mistake in the last
// stage is found before the first has been trained.
#pragma once

#include "runtime/data/pairs.h"
#include "runtime/data/protocol.h"
#include "runtime/engine.h"

typedef struct {
  char *name;
  Graph *step;
  Pairs pairs;
  int64_t batch, steps;
} PlannedStage;

typedef struct {
  const Dataset *dataset;
  Split split;
  PlannedStage *stages;
  int stage_count;
  int64_t horizon; // of the last stage, which evaluation follows
  double duration; // the longest lead time of any stage
} TrainingPlan;

// The module must have a stage. The data set must outlive the plan; its header is enough.
TrainingPlan *training_plan_create(Module *module, const Dataset *dataset, const Protocol *protocol,
                                   GError **error);
void training_plan_destroy(TrainingPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrainingPlan, training_plan_destroy)

// Fails if the plan leaves nothing to evaluate on, or no way to.
bool training_plan_check_testable(const TrainingPlan *plan, GError **error);

// Gives the engine DATA_MEAN, DATA_STD, DATA_GRID and DATA_DURATION.
bool write_data_variables(Engine *engine, const Dataset *dataset, DataPart training, double duration,
                          GError **error);
