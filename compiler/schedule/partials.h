// Reductions done in shares, which a second stage combines in a fixed order.
#pragma once

#include "compiler/ir/stage.h"

bool can_split_reduction(const Stage *stage);

// Each of these two makes a stage store its bare reductions in shares of new buffers, and gives the stage
// that combines the shares and does the rest.

// One share for each worker of a partitioned phase, which adds up its parts there. The stage has one store.
Stage sum_for_each_worker(Schedule *schedule, Stage *sum, int64_t parts);
// One share for each trip of some reduced loops, which become parallel. With `in_turns`, the stage runs
// several times and adds to its shares.
Stage share_out_loops(Schedule *schedule, Stage *reduction, Mask loops, bool in_turns);

// What either leaves of the stage, on trial: the reductions are stored to no region.
Stage bare_reductions(Arena *arena, const Stage *stage);

// Shares out a reduction that is too long to be accurate, or has too few results to keep the workers busy.
// False if it is neither.
bool split_reduction(Schedule *schedule, Stage *reduction, Stage *combine);
