// The viscous Burgers equation, u_t + (u²/2)_x = ν u_xx, periodic on [0, 1).
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  double viscosity, duration;
  int64_t points; // even
  int64_t frames; // after the initial one
} BurgersProblem;

// `frames` is [1 + problem->frames, points], of which the first is given. False if the solution blows up
// even with short steps, which means that the grid is too coarse for its shocks.
bool burgers_solve(const BurgersProblem *problem, float *frames);
