// Reductions done in shares, which a second stage combines in a fixed order.
#pragma once

#include "compiler/ir/stage.h"

bool can_split_reduction(const Stage *stage);

// Makes a stage store its bare reductions in the first of `count` shares of new buffers, as its last stores.
// Gives the stage that combines the shares and does the rest. `*share` is the distance between shares.
Stage combine_partials(Schedule *schedule, Stage *reduction, int64_t count, int64_t *share);

// The same, with one share for each trip of some reduced loops, which become parallel.
Stage share_out_loops(Schedule *schedule, Stage *reduction, Mask loops);

// Shares out a reduction that is too long to be accurate, or has too few results to keep the workers busy.
// False if it is neither.
bool split_reduction(Schedule *schedule, Stage *reduction, Stage *combine);
