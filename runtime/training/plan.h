// Everything about a training run that is settled before its first step, so that a mistake in the last
// stage is found before the first has been trained.
#pragma once

#include "runtime/data/protocol.h"
#include "runtime/prediction/rollout.h"

typedef struct {
  char *name;
  Graph *step;
  Sampler sampler;
  int64_t batch, steps;
  double time_step; // DATA_STEP while it trains
  bool encodes;     // whether it begins by encoding the training data
  Selection selection;
  Rollout *validation; // NULL unless the selection has an interval
} PlannedStage;

typedef struct {
  const Dataset *dataset;
  DataFacts facts; // with their use
  Split split;
  PlannedStage *stages;
  int stage_count;
  Graph *encoding; // NULL unless a stage encodes
  Cadence cadence;
} TrainingPlan;

// The module must have a stage, and outlive the plan. So must the data set, whose header is enough.
TrainingPlan *training_plan_create(Module *module, const Dataset *dataset, const Protocol *protocol,
                                   GError **error);
void training_plan_destroy(TrainingPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrainingPlan, training_plan_destroy)

typedef struct {
  int stage;    // after the last one, their number
  int64_t step; // those of that stage that are done
} Position;

// "step 5 of `train`", for the caller to free.
char *describe_position(const TrainingPlan *plan, Position position);

// The data's facts with the module's use of them. The split is set only if the module has a stage.
bool describe_use(Module *module, const Dataset *dataset, const Protocol *protocol, DataFacts *facts,
                  Split *split, GError **error);

// Fails if the plan leaves nothing to evaluate on, or no way to.
bool training_plan_check_testable(const TrainingPlan *plan, GError **error);
