// The host's copy of the inputs that training and prediction share: start frames and lead times.
#pragma once

#include "runtime/data/pairs.h"
#include "runtime/engine.h"

typedef struct {
  Shape shape; // of the starts and of the ends
  float *starts, *lead_times;
  float *ends; // the targets of training, or the predictions
} Batch;

Batch batch_allocate(DataFacts facts, int64_t size);
void batch_clear(Batch *batch);

// Copies the pair's start frame and its lead time into a slot.
void batch_set(Batch *batch, int64_t slot, const Dataset *dataset, Pair pair);

// Writes INPUT_START and INPUT_LEAD_TIME.
bool batch_send(const Batch *batch, Engine *engine, GError **error);

// Drops the inputs, outputs and optimiser state that the last executable left, whose shapes the next may not
// share, and starts the clock again.
bool engine_restart(Engine *engine, int64_t steps, int64_t seed, GError **error);
