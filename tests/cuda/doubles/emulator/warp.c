// What the lanes of a warp do together, tensor cores apart.
#include "tests/cuda/doubles/emulator/block.h"

void emulated_sync_warp(unsigned mask, int line) {
  static const WarpOperation sync = {.name = "__syncwarp"};
  meet_warp(&sync, mask, NULL, line);
}

typedef struct {
  unsigned long long given, taken;
  int source;
} Shuffle;

static void exchange(unsigned mask, void *const operands[WARP_LANES]) {
  for (unsigned lanes = mask; lanes; lanes &= lanes - 1) {
    Shuffle *own = operands[__builtin_ctz(lanes)];
    own->taken = ((const Shuffle *)operands[own->source])->given;
  }
}

unsigned long long emulated_shuffle(unsigned mask, unsigned long long value, int source, int line) {
  static const WarpOperation shuffle = {"shuffle", exchange};
  if (source < 0 || source >= WARP_LANES || !(mask >> source & 1))
    thread_fault(line, "a shuffle from lane %d, which is not in the mask %08x", source, mask);
  Shuffle operands = {.given = value, .source = source};
  meet_warp(&shuffle, mask, &operands, line);
  return operands.taken;
}

// Each lane gives its vote as its own bit, and takes all of them.
static void count_votes(unsigned mask, void *const operands[WARP_LANES]) {
  unsigned votes = 0;
  for (unsigned lanes = mask; lanes; lanes &= lanes - 1)
    votes |= *(const unsigned *)operands[__builtin_ctz(lanes)];
  for (unsigned lanes = mask; lanes; lanes &= lanes - 1)
    *(unsigned *)operands[__builtin_ctz(lanes)] = votes;
}

unsigned emulated_ballot(unsigned mask, int vote, int line) {
  static const WarpOperation ballot = {"ballot", count_votes};
  unsigned votes = vote ? 1U << running_thread() % WARP_LANES : 0;
  meet_warp(&ballot, mask, &votes, line);
  return votes;
}
