// The way from the host's frames to the inputs that training and prediction share.
#pragma once

#include "runtime/channel.h"
#include "runtime/data/pairs.h"

typedef enum { BATCH_OF_STARTS, BATCH_WITH_TARGETS } BatchKind;

// Of INPUT_START, INPUT_LEAD_TIME and perhaps INPUT_TARGET. The data set must outlive it.
typedef struct Batch Batch;

Batch *batch_create(Engine *engine, const Dataset *dataset, int64_t size, BatchKind kind, GError **error);
void batch_destroy(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_destroy)

// Makes the inputs of the next run those of the pairs, of which there is one for each sample.
bool batch_send(Batch *batch, const Pair *pairs, GError **error);

float lead_time(const Dataset *dataset, Pair pair);

// Drops the inputs, outputs and optimiser state that the last executable left, whose shapes the next may not
// share, and starts the clock again.
bool engine_restart(Engine *engine, int64_t steps, int64_t seed, GError **error);
