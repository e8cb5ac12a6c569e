// The training loop. All that it learns stays in the engine.
#pragma once

#include "runtime/training/plan.h"

typedef struct Trainer Trainer;

// Compiles a stage, with a fresh optimiser and initial values for the parameters that the engine lacks.
// The engine must hold the data variables, and have no other executable.
Trainer *trainer_create(Engine *engine, const PlannedStage *stage, int64_t seed, GError **error);
void trainer_destroy(Trainer *trainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trainer, trainer_destroy)

// Gathers the next batch and trains on it. A loss that is not finite is an error.
bool trainer_step(Trainer *trainer, float *loss, GError **error);

Executable *trainer_executable(const Trainer *trainer);

// Called with `done` = 0 and no loss when a stage is ready, then after each of its steps.
typedef void (*TrainingObserver)(void *context, const PlannedStage *stage, int64_t done, double loss);

// Writes the data variables and trains every stage. The observer may be NULL.
bool train(Engine *engine, const TrainingPlan *plan, int64_t seed, TrainingObserver observer, void *context,
           GError **error);
