// A training run at one moment, in a safetensors file. docs/training.md describes the format.
#pragma once

#include "compiler/frontend/module.h"
#include "runtime/data/dataset.h"
#include "runtime/files/tensors.h"

enum { CHECKPOINT_FORMAT_VERSION = 1 };

// With the seed, this is all the state of the schedules, the random numbers and the order of the data.
typedef struct {
  int stage;    // after the last one, their number
  int64_t step; // those of that stage that are done
} Position;

// Before the name of a parameter: its value when the stage encoded its data, if it has been trained since.
#define ENCODER_PREFIX "encoder."

typedef struct {
  Position position;
  TensorSet *tensors; // the parameters, DATA_*, and within a stage STATE_* and ENCODER_*
} Snapshot;

// What a run must share with another to continue it. A new reference.
json_t *describe_run(const Module *module, const Dataset *dataset, int64_t seed);

// Adds metadata to the snapshot, which must be finite. `device` is as engine_describe gives it.
bool checkpoint_write(Snapshot snapshot, json_t *run, const char *device, const char *path, GError **error);

// Fails unless the file is whole and of this run. The caller frees the tensors and the device.
bool checkpoint_read(const char *path, const json_t *run, Snapshot *snapshot, char **device, GError **error);
