// What `run` and `train` share: from a .nsm file to a model file.
#pragma once

#include "runtime/training/rollout.h"
#include "runtime/training/trainer.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/progress.h"

typedef struct {
  Experiment *experiment;
  TrainingPlan *plan;
  Rollout test;
  Graph *prediction; // for the test; NULL if the file has no `predict`
  Engine *engine;
  char *model_path, *metrics_path;
  Progress progress;
} Fit;

// Finds every mistake that can be found without the data's values.
Fit *fit_prepare(const Settings *settings, GError **error);
void fit_destroy(Fit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fit, fit_destroy)

// Gets the data, claims the output folder, trains every stage and writes the model.
bool fit_train(Fit *fit, GError **error);

void warn_of_zero_trajectories(const Dataset *dataset);
