// Follows the batch axis through the stages, by their addresses alone.
#pragma once

#include "compiler/ir/stage.h"

// The loop whose equal shares read one sample each, in every load of a per-sample buffer. NO_LOOP if there is
// no such load, or if the stage mixes samples.
int sample_loop_of_loads(const Schedule *schedule, const Stage *stage);

// Marks the buffer of a one-store stage as per-sample, if it is.
void mark_samples(Schedule *schedule, const Stage *stage);

// The loop along which a one-store stage can be cut into samples, or NO_LOOP. If it is a reduced loop, the
// stage is a plain sum over the batch.
int sample_loop_of_stage(const Schedule *schedule, const Stage *stage);
