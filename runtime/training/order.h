// The order in which training draws its samples.
#pragma once

#include "compiler/frontend/sampler.h"

// The number of the sample at `position` in an endless stream. Each epoch begins a fresh permutation of all.
int64_t draw_number(const Sampler *sampler, uint64_t seed, int64_t position);
