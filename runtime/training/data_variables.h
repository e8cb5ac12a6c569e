// What a model knows of its training data when it runs: the variables DATA_*.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/engine.h"
#include "runtime/prediction/timeline.h"

// All but those of the encoded data.
bool write_data_variables(Engine *engine, const Dataset *dataset, DataPart training, Cadence cadence,
                          GError **error);
bool write_encoded_statistics(Engine *engine, const Dataset *latents, GError **error);
