// A training run at one moment, in a safetensors file. docs/training.md describes the format.
#pragma once

#include "runtime/files/tensors.h"
#include "runtime/training/plan.h"

enum { CHECKPOINT_FORMAT_VERSION = 1 };

// Before the name of a parameter: its value when the stage encoded its data, if it has been trained since.
#define ENCODER_PREFIX "encoder."

// Before what the stage keeps of its best validation.
#define BEST_PREFIX "best."

typedef struct {
  // With the seed, this is all the state of the schedules, the random numbers and the order of the data.
  Position position;
  TensorSet *tensors; // the parameters, DATA_*, and within a stage STATE_*, ENCODER_* and BEST_*
  int64_t steps;      // the stage's length; 0 stands for the declared one
  double seconds;     // of training so far
  int64_t log_bytes;  // of the log up to here
} Snapshot;

// What a run must share with another to continue it. `minutes` is its budget, or 0. A new reference.
json_t *describe_run(const Module *module, const Dataset *dataset, int64_t seed, double minutes);

// Of their names and values.
uint32_t checksum_of_tensors(const TensorSet *set);

// Adds metadata to the snapshot, which must be finite. `device` is as engine_describe gives it.
bool checkpoint_write(Snapshot snapshot, json_t *run, const char *device, const char *path, GError **error);

// Fails unless the file is whole and of this run. The caller frees the tensors and the device.
bool checkpoint_read(const char *path, const json_t *run, const TrainingPlan *plan, Snapshot *snapshot,
                     char **device, GError **error);
