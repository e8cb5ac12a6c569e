#include "tests/cuda/doubles/order.h"

#include "tests/cuda/doubles/settings.h"

#include <glib.h>

Order order_begin(void) {
  static uint64_t shuffles;
  if (setting_is("ORDER", "forward"))
    return (Order){.kind = ORDER_FORWARD};
  if (setting_is("ORDER", "reversed"))
    return (Order){.kind = ORDER_REVERSED};
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
  return (Order){ORDER_SHUFFLED,
                 ((uint64_t)setting_number("ORDER", 1) * 1000003 + shuffles++) * golden_ratio};
}

int64_t *order_permutation(Order *order, int64_t count) {
  int64_t *numbers = g_new0(int64_t, count);
  for (int64_t i = 0; i < count; i++) {
    int64_t place = order->kind == ORDER_SHUFFLED ? order_random(order) % (i + 1) : i;
    numbers[i] = numbers[place];
    numbers[place] = order->kind == ORDER_REVERSED ? count - 1 - i : i;
  }
  return numbers;
}
