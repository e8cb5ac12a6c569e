#include "runtime/data/pairs.h"

#include "runtime/data/request.h"

#include <inttypes.h>
#include <string.h>

static int64_t reach(DataPart part, int64_t horizon) {
  return horizon ? MIN(horizon, part.frames - 1) : part.frames - 1;
}

static int64_t count_starts(const Pairs *pairs, int64_t distance) {
  return pairs->horizon ? pairs->part.frames - distance : 1;
}

bool pairs_from_request(const Request *request, const Dataset *dataset, DataPart part, Pairs *pairs,
                        GError **error) {
  if (strcmp(request->function, "pairs") != 0)
    return request_fail(request, error, "there is no sampler `%s`; there is `pairs`", request->function);
  *pairs = (Pairs){.dataset = dataset, .part = part, .every = 1};
  const Option options[] = {
      {"every", &OPTION_COUNT, &pairs->every}, {"horizon", &OPTION_COUNT_OR_NONE, &pairs->horizon}, {0}};
  if (!request_read(request, options, error))
    return false;
  if (pairs->horizon >= part.frames)
    return request_fail(request, error,
                        "a horizon of %" PRId64 " is too long for the %" PRId64 " training frames of %s",
                        pairs->horizon, part.frames, dataset->name);
  for (int64_t distance = reach(part, pairs->horizon); distance > 0; distance -= pairs->every)
    pairs->count += part.trajectories * count_starts(pairs, distance);
  return true;
}

static Pair pair_numbered(const Pairs *pairs, int64_t number) {
  DataPart part = pairs->part;
  int64_t start = number / part.trajectories, distance = reach(part, pairs->horizon);
  for (; start >= count_starts(pairs, distance); distance -= pairs->every)
    start -= count_starts(pairs, distance);
  start += part.first_frame;
  return (Pair){part.first_trajectory + number % part.trajectories, start, start + distance};
}

// One step of SplitMix64.
static uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// A keyed permutation of 0..count-1 that needs no table: a Feistel network over the next power of four,
// applied again until the result is in range.
static int64_t permute(uint64_t number, uint64_t count, uint64_t key) {
  enum { ROUNDS = 8 };
  int half = (int)(g_bit_storage(count) + 1) / 2;
  uint64_t mask = ((uint64_t)1 << half) - 1;
  do {
    for (int round = 0; round < ROUNDS; round++) {
      uint64_t high = number >> half, low = number & mask;
      number = low << half | ((high ^ mix(key + low * ROUNDS + round)) & mask);
    }
  } while (number >= count);
  return (int64_t)number;
}

Pair pairs_draw(const Pairs *pairs, uint64_t seed, int64_t position) {
  uint64_t epoch_key = mix(mix(seed) + position / pairs->count);
  return pair_numbered(pairs, permute(position % pairs->count, pairs->count, epoch_key));
}

double longest_lead_time(const Dataset *dataset, DataPart part, int64_t horizon) {
  const double *times = dataset->times + part.first_frame;
  int64_t distance = reach(part, horizon);
  double longest = 0;
  for (int64_t start = 0; start + distance < part.frames; start++)
    longest = MAX(longest, times[start + distance] - times[start]);
  return longest;
}
