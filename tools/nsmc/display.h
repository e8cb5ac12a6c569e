// What the user sees, and the log keeps, of a training run's progress.
#pragma once

#include "tools/nsmc/progress.h"
#include "tools/nsmc/training_log.h"

typedef struct {
  Progress *progress;
  const Engine *engine;
  TrainingLog *log; // may be NULL
  char *device;     // as it was last described
  double loss;      // a moving average, since one batch's loss jumps about
  int64_t averaged;
  double validation_error; // the stage's latest, or NaN
} Display;

Display display_begin(Progress *progress, const Engine *engine, TrainingLog *log);
void display_clear(Display *display);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Display, display_clear)

TrainingWatch display_watch(Display *display);
