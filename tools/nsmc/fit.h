// What `run` and `train` share: from a .nsm file to a model file.
#pragma once

#include "runtime/prediction/rollout.h"
#include "runtime/training/trainer.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/run_folder.h"

typedef struct {
  Experiment *experiment;
  TrainingPlan *plan;
  Rollout *test; // NULL if the file does not say how it predicts
  Engine *engine;
  Cluster *cluster;  // until the training has ended, if there are other ranks
  RunFolder *folder; // NULL unless this rank leads
  Progress progress;
} Fit;

typedef enum { FIT_ONLY, FIT_AND_TEST } FitAim;

// Joins any other ranks, and finds every mistake that can be found without the data's values.
Fit *fit_prepare(Settings *settings, FitAim aim, GError **error);
void fit_destroy(Fit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fit, fit_destroy)

// Gets the data, claims the output folder, trains every stage that is left and writes the model.
bool fit_train(Fit *fit, GError **error);
