// Incompressible flow in vorticity form, periodic on [0, 1)², as Li et al. (2021) force it:
//
//   w_t + v·∇w = ν Δw + 0.1 (sin 2π(x + y) + cos 2π(x + y)),   v = (ψ_y, -ψ_x),   -Δψ = w
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  double viscosity;
  double burn_in;  // from the given field to the first frame
  double duration; // from the first frame to the last
  int64_t points;  // along each axis; even
  int64_t frames;  // after the first
} FlowProblem;

// A Gaussian random field [x, y] with the covariance 7³ (-Δ + 49)^-2.5, and no mean.
void navier_stokes_draw(int points, GRand *random, float *field);

// `frames` is [1 + problem->frames, x, y], and begins with the given field. False if the solution blows up.
bool navier_stokes_solve(const FlowProblem *problem, float *frames);
