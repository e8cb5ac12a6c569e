// What a page shows of a model with a latent. A token is a row of the latent's first axis.
#pragma once

#include "runtime/prediction/outcome.h"

// A film of one run, with some `tokens`. Each has its `predicted` numbers beside those `encoded` from the
// true frames, and for each field the `changes` that it alone makes, as with `nsmc predict --perturb`. It
// runs the rollout's own graphs, so it needs no new kernels; the engine is as for roll_out. A new reference.
json_t *picture_latent(Engine *engine, const Outcome *outcome, int64_t run, GError **error);
