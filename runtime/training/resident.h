// Training data that lives on a GPU, which gathers each batch itself: only the numbers of the frames travel.
#pragma once

#include "runtime/data/pairs.h"
#include "runtime/engine.h"

typedef struct ResidentData ResidentData;

// Whether the device has memory of its own, and the sampler's trajectories fit in what is left of it.
bool resident_data_suits(const Engine *engine, const Pairs *pairs);

// The sampler must outlive it. An engine can have one at a time.
ResidentData *resident_data_create(Engine *engine, const Pairs *pairs, int64_t batch, GError **error);
void resident_data_destroy(ResidentData *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResidentData, resident_data_destroy)

// As batch_send, with the targets.
bool resident_data_gather(ResidentData *data, const Pair *pairs, GError **error);
