// Fourier collocation on a periodic line or square, for equations u_t = ν Δu + flux(u) on [0, 1)^d. Time
// steps are the exponential Runge-Kutta scheme ETDRK4 of Cox and Matthews. The state is in double precision.
// The transforms are in single, but serve only the flux, whose rounding each step scales down by its length.
#pragma once

#include "compiler/ir/arena.h"

#include <complex.h>

// A field is [rows, points]. Its modes are [rows, columns], for the wave numbers 0 to points / 2 along the
// last axis; the others are their conjugates.
typedef struct {
  int points; // even
  int rows;   // 1 on a line
  int columns, modes;
  double complex *state;
  struct Workspace *work;
} Spectral;

Spectral spectral_create(Arena *arena, int dimensions, int points);

// 2πk, for a row or a column.
double spectral_frequency(const Spectral *spectral, int index);
// The eigenvalue of -Δ.
double spectral_square(const Spectral *spectral, int mode);

void spectral_to_grid(const Spectral *spectral, const double complex *modes, float *field);
void spectral_to_modes(const Spectral *spectral, const float *field, double complex *modes);

typedef struct {
  double viscosity;
  void (*find_flux)(void *context, const double complex *modes, double complex *flux);
  void *context;
} SpectralEquation;

// Advances the state, always under the same equation. A step of a new length costs about as much as several.
void spectral_step(const Spectral *spectral, const SpectralEquation *equation, double step);
