// What the passes around recompute_cheap_values need of it.
#pragma once

#include "compiler/ir/stage.h"

// Whether a stage is a product with so short a sum that its results are cheaper to make again than to keep.
bool is_cheap_product(const Schedule *schedule, const Stage *stage);

// A stage that does one of the stores again, on demand, to a new buffer.
Stage repeat_store(Schedule *schedule, const Stage *stage, int store);
