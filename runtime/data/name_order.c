#include "runtime/data/name_order.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static const char *skip_zeros(const char *digits) {
  return digits + strspn(digits, "0");
}

static const char DIGITS[] = "0123456789";

// Passes over the decimals that may follow a whole number, and gives their value.
static double take_fraction(const char **text) {
  size_t count = **text == '.' ? strspn(*text + 1, DIGITS) : 0;
  if (!count)
    return 0;
  g_autofree char *fraction = g_strndup(*text, count + 1);
  *text += count + 1;
  return g_ascii_strtod(fraction, NULL);
}

int compare_names(const char *first, const char *second) {
  const char *a = first, *b = second;
  while (*a || *b) {
    bool numbers = g_ascii_isdigit(*a) && g_ascii_isdigit(*b);
    bool decimals = numbers && (a == first || a[-1] != '.');
    a = numbers ? skip_zeros(a) : a;
    b = numbers ? skip_zeros(b) : b;
    size_t length = numbers ? strspn(a, DIGITS) : 1, other = numbers ? strspn(b, DIGITS) : 1;
    int order = length == other ? strncmp(a, b, length) : length < other ? -1 : 1;
    if (order)
      return order;
    a += length;
    b += length;
    double difference = decimals ? take_fraction(&a) - take_fraction(&b) : 0;
    if (difference != 0)
      return difference < 0 ? -1 : 1;
  }
  return strcmp(first, second);
}
