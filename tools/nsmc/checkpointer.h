// When a run writes its checkpoint, and what it resumes from.
#pragma once

#include "runtime/files/model_file.h"
#include "runtime/training/course.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/run_folder.h"
#include "tools/nsmc/training_log.h"

typedef struct {
  const Settings *settings;
  const TrainingPlan *plan;
  const Engine *engine;
  const RunFolder *folder; // NULL unless this rank leads
  ModelDescription model;
  json_t *run;
  Snapshot start; // of --resume
  TrainingLog log;
  double written_at;
  bool has_kept_last_finite;
} Checkpointer;

// The experiment's data must be loaded.
bool checkpointer_open(Checkpointer *checkpointer, const Experiment *experiment, const TrainingPlan *plan,
                       const Engine *engine, const RunFolder *folder, GError **error);
void checkpointer_clear(Checkpointer *checkpointer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkpointer, checkpointer_clear)

// Before the first step. `weights` are those of --from, or NULL. Fails unless all ranks would begin alike.
bool checkpointer_begin(Checkpointer *checkpointer, const TensorSet *weights, GError **error);

// It asks to stop if an interrupt is pending.
Keeper checkpointer_keeper(Checkpointer *checkpointer);

// Adds to the error of a run what it has left to go on from.
void checkpointer_advise(const Checkpointer *checkpointer, GError **error);
