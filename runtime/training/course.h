// A whole training run: its stages in turn, from the start or from a snapshot.
#pragma once

#include "runtime/training/judge.h"
#include "runtime/training/trainer.h"

typedef enum {
  KEEP_NOTHING,
  KEEP_AND_GO_ON,
  KEEP_AND_STOP,
  KEEP_FOR_INSPECTION, // the last finite state of a run that diverged
} Keeping;

// Who keeps snapshots. One is offered after each stage, and after each step at which any rank wants one.
typedef struct {
  Keeping (*wants)(void *context, int64_t steps_done);
  // On the leader alone. It may change the snapshot but not free it. Failing ends the run.
  bool (*keep)(void *context, Snapshot snapshot, Keeping keeping, GError **error);
  void *context;
} Keeper;

typedef struct {
  int64_t seed;
  Snapshot start;           // with no tensors, the beginning
  const TensorSet *weights; // NULL, or parameters and DATA_* to begin with
  double seconds;           // if not 0, the stages last so long together, whatever their declared lengths
  Cluster *cluster;
  TrainingWatch watch;
  Keeper keeper; // may be zero
} Course;

// Writes the data variables and trains every stage that is left. A stop is ENGINE_ERROR_STOPPED.
bool train(Engine *engine, const TrainingPlan *plan, Course course, GError **error);
