// Whether a field survives its conversion to float32.
#pragma once

#include "compiler/ir/error.h"

#include <stdint.h>

typedef struct {
  double lowest, highest;
  double worst_error;
} Rounding;

Rounding rounding_begin(void);
// Passes over what is not finite.
void rounding_add(Rounding *rounding, const double *values, int64_t count);

// Fails if little would be left of the differences between the values.
bool rounding_check(Rounding rounding, const char *field, GError **error);
