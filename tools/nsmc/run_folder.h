// The folder of a training run, which one process holds at a time.
#pragma once

#include "tools/nsmc/settings.h"

#define CHECKPOINT_NAME "checkpoint.safetensors"
#define METRICS_NAME "metrics.json"
#define LOG_NAME "log.csv"

typedef struct {
  char *path, *model, *metrics, *report, *checkpoint, *log;
  char *interim;     // the model as of the latest checkpoint, until the training ends
  char *last_finite; // the state of a run that diverged
  char *draft;       // of the next checkpoint
  char *lock_path;
  int lock;
  bool is_new;
} RunFolder;

// That of -o, or a fresh one. Fails if another run holds it.
RunFolder *run_folder_claim(const Settings *settings, GError **error);
// A new folder goes again if it is empty.
void run_folder_release(RunFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunFolder, run_folder_release)

// Fails if the results could not be written, or would replace others unasked.
bool run_folder_check(const RunFolder *folder, const Settings *settings, const Dataset *dataset,
                      GError **error);

// The path of a file in a folder, or beside another file. The caller frees it.
char *file_of_run(const char *folder_or_file, const char *name);

// Before a run begins, so that none of an earlier one's results can pass for its own.
void run_folder_empty(const RunFolder *folder);
