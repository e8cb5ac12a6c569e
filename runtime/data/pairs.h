// The sampler `pairs(every, horizon)`: a start frame, a later frame of the same trajectory, and the time
// between them.
#pragma once

#include "runtime/data/dataset.h"

// The target lies `reach`, `reach - every`, `reach - 2 every`... frames after the start, where the reach is
// the horizon or else the whole part.
typedef struct {
  const Dataset *dataset;
  DataPart part;
  int64_t every;
  int64_t horizon; // 0: only the first frame is a start
  int64_t count;
} Pairs;

bool pairs_from_request(const Request *request, const Dataset *dataset, DataPart part, Pairs *pairs,
                        GError **error);

typedef struct {
  int64_t trajectory, start, target;
} Pair;

// Draw number `position` of an endless stream in which each epoch is a fresh permutation of all pairs.
Pair pairs_draw(const Pairs *pairs, uint64_t seed, int64_t position);

// The longest time between a frame of the part and one that is predicted from it.
double longest_lead_time(const Dataset *dataset, DataPart part, int64_t horizon);
