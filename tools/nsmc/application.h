// What `eval` and `predict` share: a model file applied to every trajectory of a data file.
#pragma once

#include "runtime/files/model_file.h"
#include "runtime/prediction/forecast.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/rollout_options.h"

typedef enum { FOR_SCORES, FOR_A_FILE } Purpose;

typedef struct {
  ModelFile *model;
  Dataset *given, *query;
  Rollout *rollout;
  Forecast forecast;
  Engine *engine;
  Progress progress;
} Application;

// The operand is the model file, or the folder that holds it. If there is an output, it is checked first.
bool apply_model(Application *application, const Settings *settings, const RolloutOptions *options,
                 Purpose purpose, GError **error);
void application_clear(Application *application);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Application, application_clear)

// Warns of wanted frames that the rollout cannot give.
void warn_of_frames_left_out(const Rollout *rollout);
