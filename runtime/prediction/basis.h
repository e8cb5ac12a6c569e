// An orthonormal basis of real waves on a grid: Hartley's along a periodic axis, and cosines along any other,
// where the two ends would else look like a jump.
#pragma once

#include "compiler/ir/shape.h"

#include <stdbool.h>

// Threads may share one.
typedef struct Basis Basis;

Basis *basis_create(Shape grid, const bool *periodic);
void basis_destroy(Basis *basis);

// The values of two fields at a point. One complex FFT serves both, so each takes on the other's rounding.
typedef struct {
  float first, second;
} Twin;

// How many a transform needs: first the grid's, row-major, then its scratch.
int64_t basis_room(const Basis *basis);
// Replaces the values by the coefficients of the modes.
void basis_transform(const Basis *basis, Twin *room);

// The length of a mode's wave vector, in cycles per grid spacing.
double basis_frequency(const Basis *basis, int64_t mode);
