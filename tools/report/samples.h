// Long lists made short enough for a page.
#pragma once

#include <jansson.h>
#include <stdint.h>

// The i-th of `picks` places that are spread evenly over `length`, from its first to its last.
int64_t spread_pick(int64_t i, int64_t picks, int64_t length);

// To five digits, or null unless it is finite. A new reference.
json_t *short_number(double number);

// Rows of values at 16 bits each, as decodeLayer in page/layers.js reads them: every row has a range of its
// own. What is not finite is missing. A new reference.
json_t *encode_layer(const double *values, int64_t rows, int64_t width);
