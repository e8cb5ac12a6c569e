// A whole training run: its stages in turn, from the start or from a snapshot.
#pragma once

#include "runtime/training/trainer.h"

// Who keeps snapshots. One is offered after each stage, and after each step that `wants` picks.
typedef struct {
  bool (*wants)(void *context, int64_t steps_done);
  // It may change the snapshot but not free it. Failing ends the run.
  bool (*keep)(void *context, Snapshot snapshot, GError **error);
  void *context;
} Keeper;

typedef struct {
  int64_t seed;
  Snapshot start; // with no tensors, the beginning
  TrainingWatch watch;
  Keeper keeper; // may be zero
} Course;

// Writes the data variables and trains every stage that is left.
bool train(Engine *engine, const TrainingPlan *plan, Course course, GError **error);
