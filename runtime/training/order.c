#include "runtime/training/order.h"

#include <glib.h>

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

int64_t draw_number(const Sampler *sampler, uint64_t seed, int64_t position) {
  uint64_t epoch_key = mix(mix(seed) + position / sampler->epoch);
  return permute(position % sampler->epoch, sampler->count, epoch_key);
}
