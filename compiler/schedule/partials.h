// A reduction done in shares, which a second stage combines in a fixed order.
#pragma once

#include "compiler/ir/stage.h"

// Points the store of a one-store reduction at the first of `count` shares of a new buffer, and gives the
// stage that combines them into the old place. `*share` is the distance between shares.
Stage combine_partials(Schedule *schedule, Stage *reduction, int64_t count, int64_t *share);
