// Frames passed through a model's `encode`.
#pragma once

#include "runtime/prediction/mapper.h"

// Room for runs of states of this shape, whose last axis counts as the channels.
Dataset *states_create(const char *name, int64_t runs, int64_t frames, Shape state, DataExtent extent,
                       GError **error);

// Encodes each frame of each run of the source into the same frame and run of `latents`.
bool encode_runs(Engine *engine, const Graph *encoding, Source source, Dataset *latents, Tally *tally,
                 GError **error);

bool all_finite(const float *values, int64_t count);
