// The steps of one stage of training. All that it learns stays in the engine.
#pragma once

#include "runtime/cluster/joint.h"
#include "runtime/prediction/mapper.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/plan.h"

typedef enum {
  TRAINING_READY,     // a stage is compiled
  TRAINING_STEPPED,   // the value is the step's loss
  TRAINING_VALIDATED, // the value is the error after the step
  TRAINING_ENDED,
  TRAINING_CHOSE,    // the step and error of the weights that a stage with validation hands on; 0 if none won
  TRAINING_DIVERGED, // the search for the cause begins
} TrainingEvent;

typedef struct {
  TrainingEvent event;
  const PlannedStage *stage;
  int64_t step, steps; // the stage's length, as far as it is known
  double value;
  Traffic traffic; // of a stage that is ready
} TrainingNews;

typedef struct {
  void (*observer)(void *context, TrainingNews news); // may be NULL
  void *context;
  Tally encoding; // of the frames that a stage encodes before it begins
  Tally validation;
} TrainingWatch;

typedef struct Trainer Trainer;

// Compiles a stage, with a fresh optimiser and initial values for the parameters that the engine lacks.
// The engine must hold the data variables, and have no other executable. If the start lies within the stage,
// the engine must hold its parameters too, and the optimiser takes its state.
Trainer *trainer_create(Engine *engine, const TrainingPlan *plan, Snapshot start, int64_t seed,
                        Cluster *cluster, TrainingWatch watch, GError **error);
void trainer_destroy(Trainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trainer, trainer_destroy)

// Starts a step on the next batch. A GPU may be a few steps behind, and a loss reaches the observer only when
// its step has ended. One that is not finite is ENGINE_ERROR_NOT_FINITE, which names its step.
bool trainer_step(Trainer *trainer, GError **error);
// Until every step has ended, and its loss is told.
bool trainer_wait(Trainer *trainer, GError **error);

// What the schedules take for the stage's length from now on.
bool trainer_set_length(Trainer *trainer, int64_t steps, GError **error);

// Adds to the set what a start from here needs beside the data variables.
bool trainer_fetch_state(const Trainer *trainer, TensorSet *set, GError **error);
// Goes back to a snapshot of the stage. The observer hears of no more steps.
bool trainer_rewind(Trainer *trainer, Snapshot snapshot, GError **error);
// Runs another graph in place of the next step, on its inputs, and reads an output. No step can follow.
bool trainer_probe(Trainer *trainer, const Graph *graph, const char *output, float *values, GError **error);

Executable *trainer_executable(const Trainer *trainer);
bool trainer_gathers_on_device(const Trainer *trainer);
