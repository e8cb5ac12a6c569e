// The inviscid Burgers equation with a forcing, u_t + (u²/2)_x = f(x, t), periodic on [0, 16], from u = f.
#pragma once

#include <stdint.h>

enum { FORCING_TERMS = 5, HIGHEST_FORCED_WAVE = 2, FORCED_BURGERS_POINTS = 100 };
#define FORCED_BURGERS_FRAME_TIME (4.0 / 249)

// amplitude * sin(frequency * t + 2π wave x / 16 + phase)
typedef struct {
  double amplitude, frequency, phase;
  int wave; // from 1 to HIGHEST_FORCED_WAVE
} ForcingTerm;

// Fills `frames`, [count, FORCED_BURGERS_POINTS], with the smoothed solution; the first is at t = 0.
void forced_burgers_solve(const ForcingTerm forcing[FORCING_TERMS], int64_t count, float *frames);
