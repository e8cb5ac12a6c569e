// When a run writes its checkpoint, and what it resumes from.
#pragma once

#include "runtime/training/course.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/run_folder.h"

typedef struct {
  const Settings *settings;
  const TrainingPlan *plan;
  const Engine *engine;
  const RunFolder *folder;
  json_t *run;
  Snapshot start; // of --resume
  double written_at;
} Checkpointer;

// The experiment's data must be loaded.
bool checkpointer_open(Checkpointer *checkpointer, const Experiment *experiment, const TrainingPlan *plan,
                       const Engine *engine, const RunFolder *folder, GError **error);
void checkpointer_clear(Checkpointer *checkpointer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checkpointer, checkpointer_clear)

// It ends the run, once that is safe, if an interrupt is pending.
Keeper checkpointer_keeper(Checkpointer *checkpointer);
