// Which goes first where a GPU promises no order: among threads, warps, blocks and independent work. A race
// that one order hides, another shows.
#pragma once

#include <stdint.h>

typedef enum { ORDER_FORWARD, ORDER_REVERSED, ORDER_SHUFFLED } OrderKind;

typedef struct {
  OrderKind kind;
  uint64_t random;
} Order;

// As NSM_DOUBLE_ORDER says: "forward", "reversed" or a seed. Each call gives another shuffle, and a process
// that is run again gets the same ones.
Order order_begin(void);

// Knuth's MMIX generator, of which only the high bits are good.
static inline uint32_t order_random(Order *order) {
  order->random = order->random * 6364136223846793005U + 1442695040888963407U;
  return order->random >> 32;
}

// The number of one of the set bits.
static inline int order_pick_bit(Order *order, uint32_t bits) {
  if (order->kind != ORDER_SHUFFLED)
    return order->kind == ORDER_FORWARD ? __builtin_ctz(bits) : 31 - __builtin_clz(bits);
  uint32_t turn = order_random(order) >> 27;
  return (int)(__builtin_ctz(bits >> turn | bits << (-turn & 31)) + turn) % 32;
}

// The numbers below `count`, for the caller to free.
int64_t *order_permutation(Order *order, int64_t count);
