// The acoustic wave equation u_tt = c² Δu on [0, π]^d, with u = 0 on the boundary, from a pulse at rest.
// c = 1 + sin x sin y in two dimensions, and 1 + sin x sin 2y sin z in three.
#pragma once

#include <stdint.h>

enum {
  WAVE_FRAMES = 200,
  WAVE_DURATION = 2,
  PULSE_RADIUS = 10, // in grid steps
};

typedef struct {
  int64_t dimensions; // 2 or 3
  int64_t points;     // along each axis, both ends included
  int64_t frames;     // after the initial one; divides WAVE_FRAMES
} WaveProblem;

// Fills `frames`, [1 + problem->frames, x, y(, z)]. The pulse lies around the node `centre`, at least
// PULSE_RADIUS from the boundary.
void wave_solve(const WaveProblem *problem, const int *centre, float *frames);
