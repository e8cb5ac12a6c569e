// The steps of one stage of training. All that it learns stays in the engine.
#pragma once

#include "runtime/prediction/mapper.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/plan.h"

// Called with a loss of NaN when a stage is ready, then with the loss of each of its steps.
typedef void (*TrainingObserver)(void *context, const PlannedStage *stage, int64_t done, double loss);

typedef struct {
  TrainingObserver observer; // may be NULL
  void *context;
  Tally encoding; // of the frames that a stage encodes before it begins
} TrainingWatch;

typedef struct Trainer Trainer;

// Compiles a stage, with a fresh optimiser and initial values for the parameters that the engine lacks.
// The engine must hold the data variables, and have no other executable. If the start lies within the stage,
// the engine must hold its parameters too, and the optimiser takes its state.
Trainer *trainer_create(Engine *engine, const TrainingPlan *plan, Snapshot start, int64_t seed,
                        TrainingWatch watch, GError **error);
void trainer_destroy(Trainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trainer, trainer_destroy)

// Starts a step on the next batch. A GPU may be a few steps behind, and a loss reaches the observer only when
// its step has ended. One that is not finite is an error, which names its step.
bool trainer_step(Trainer *trainer, GError **error);
// Until every step has ended, and its loss is told.
bool trainer_wait(Trainer *trainer, GError **error);

// Adds to the set what a start from here needs beside the parameters and the data variables.
bool trainer_fetch_state(const Trainer *trainer, TensorSet *set, GError **error);

Executable *trainer_executable(const Trainer *trainer);
bool trainer_gathers_on_device(const Trainer *trainer);
