// Batches that the host puts together.
#pragma once

#include "runtime/feeding/gathers.h"

typedef struct Batch Batch;

Batch *batch_create(Engine *engine, const Gathers *gathers, GError **error);
void batch_destroy(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_destroy)

// Makes the inputs of the next run those of the draws, of which there is one for each sample.
bool batch_send(Batch *batch, const Draw *draws, GError **error);
// The same, with values from gathers_fill_all.
bool batch_send_filled(Batch *batch, const float *values, GError **error);
