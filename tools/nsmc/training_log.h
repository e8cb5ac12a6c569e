// The file log.csv of a run. docs/training.md describes its columns.
#pragma once

#include "runtime/training/trainer.h"

#include <stdio.h>

typedef struct {
  const char *path;
  int64_t bytes;   // written, or to be kept of what is there
  double origin;   // of its seconds
  FILE *file;      // from the first row on
  double retry_at; // after a failure
  double flushed_at;
  // The row in hand, which waits for its validation:
  const char *stage;
  int64_t step, losses;
  double seconds, loss_sum, validation_error;
} TrainingLog;

// It goes on from the snapshot, and drops the rows after that.
TrainingLog training_log_begin(const char *path, Snapshot start);
void training_log_clear(TrainingLog *log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrainingLog, training_log_clear)

void training_log_note(TrainingLog *log, TrainingNews news);

// Puts all that was noted on the disk.
void training_log_sync(TrainingLog *log);

// Whether the file is such a log, or empty.
bool is_training_log(const char *path);
