// The pseudo-spectral method of the original solver, with its two-thirds rule. Its first-order steps of 1e-4
// or 1e-3 give way to ETDRK4 with steps that follow the speed of the flow, which are hundreds of times
// longer.
#include "tools/generators/navier_stokes_solver.h"

#include "runtime/data/statistics.h"
#include "tools/generators/spectral.h"

#include <math.h>

// The angle by which a step may turn the finest mode that is kept. RK4 is stable up to 2.8.
static const double COURANT = 2;
// The speed is measured this often, which is also the longest step.
static const double LONGEST_STRETCH = 0.25;
// A hundred times what the forcing reaches in the papers' sets.
static const double BLOWN_UP_SPEED = 100;

typedef enum { ALONG_X, ALONG_Y } Direction;

typedef struct {
  Spectral spectral;
  int size, highest_wave;
  double *slopes[2];       // of each mode, along x and along y
  double *inverse_squares; // of each mode: from w to ψ
  double complex *stream, *derivative;
  float *stream_x, *stream_y, *vorticity_x, *vorticity_y;
} Solver;

void navier_stokes_draw(int points, GRand *random, float *field) {
  g_autoptr(Arena) arena = arena_create();
  Spectral spectral = spectral_create(arena, 2, points);
  for (int i = 0; i < points * points; i++)
    field[i] = (float)draw_normal(random);
  // Each mode of that white noise has the deviation 1 / points.
  spectral_to_modes(&spectral, field, spectral.state);
  for (int k = 0; k < spectral.modes; k++)
    spectral.state[k] *= k ? points * pow(7, 1.5) * pow(spectral_square(&spectral, k) + 49, -1.25) : 0;
  spectral_to_grid(&spectral, spectral.state, field);
}

// The highest wave, a bare cosine, has no slope at the points.
static double slope(const Spectral *spectral, int index) {
  return index == spectral->points / 2 ? 0 : spectral_frequency(spectral, index);
}

static Solver make_solver(Arena *arena, int points) {
  Spectral spectral = spectral_create(arena, 2, points);
  int modes = spectral.modes, size = points * points;
  Solver solver = {.spectral = spectral,
                   .size = size,
                   .highest_wave = points / 3,
                   .slopes = {ARENA_NEW(arena, double, modes), ARENA_NEW(arena, double, modes)},
                   .inverse_squares = ARENA_NEW(arena, double, modes),
                   .stream = ARENA_NEW(arena, double complex, modes),
                   .derivative = ARENA_NEW(arena, double complex, modes),
                   .stream_x = ARENA_NEW(arena, float, size),
                   .stream_y = ARENA_NEW(arena, float, size),
                   .vorticity_x = ARENA_NEW(arena, float, size),
                   .vorticity_y = ARENA_NEW(arena, float, size)};
  for (int k = 1; k < modes; k++) {
    solver.slopes[ALONG_X][k] = slope(&spectral, k / spectral.columns);
    solver.slopes[ALONG_Y][k] = slope(&spectral, k % spectral.columns);
    solver.inverse_squares[k] = 1 / spectral_square(&spectral, k);
  }
  return solver;
}

static void differentiate(const Solver *solver, const double complex *modes, Direction along, float *field) {
  const double *slopes = solver->slopes[along];
  for (int k = 0; k < solver->spectral.modes; k++)
    solver->derivative[k] = slopes[k] * (I * creal(modes[k]) - cimag(modes[k]));
  spectral_to_grid(&solver->spectral, solver->derivative, field);
}

static void find_velocity(const Solver *solver, const double complex *vorticity) {
  for (int k = 0; k < solver->spectral.modes; k++)
    solver->stream[k] = solver->inverse_squares[k] * vorticity[k];
  differentiate(solver, solver->stream, ALONG_X, solver->stream_x);
  differentiate(solver, solver->stream, ALONG_Y, solver->stream_y);
}

// The modes of f - v·∇w.
static void find_flux(void *context, const double complex *vorticity, double complex *flux) {
  const Solver *solver = context;
  const Spectral *spectral = &solver->spectral;
  find_velocity(solver, vorticity);
  differentiate(solver, vorticity, ALONG_X, solver->vorticity_x);
  differentiate(solver, vorticity, ALONG_Y, solver->vorticity_y);
  float *advection = solver->vorticity_x;
  for (int i = 0; i < solver->size; i++)
    advection[i] =
        solver->stream_x[i] * solver->vorticity_y[i] - solver->stream_y[i] * solver->vorticity_x[i];
  spectral_to_modes(spectral, advection, flux);
  for (int row = 0; row < spectral->rows; row++) {
    int kept = MIN(row, spectral->rows - row) <= solver->highest_wave ? solver->highest_wave + 1 : 0;
    for (int column = kept; column < spectral->columns; column++)
      flux[row * spectral->columns + column] = 0;
  }
  flux[spectral->columns + 1] += 0.1 * (1 - I) / 2; // the forcing is the one mode (1, 1)
}

// The greatest |v_x| + |v_y|, or NaN.
static double measure_speed(const Solver *solver) {
  find_velocity(solver, solver->spectral.state);
  float most = 0;
  for (int i = 0; i < solver->size; i++)
    most = MAX(most, fabsf(solver->stream_x[i]) + fabsf(solver->stream_y[i]));
  return most;
}

static bool advance(Solver *solver, double viscosity, double time) {
  SpectralEquation equation = {viscosity, find_flux, solver};
  int64_t stretches = (int64_t)ceil(time / LONGEST_STRETCH);
  for (int64_t i = 0; i < stretches; i++) {
    double stretch = time / (double)stretches, speed = measure_speed(solver);
    if (!(speed < BLOWN_UP_SPEED))
      return false;
    int steps = 1 + (int)(stretch * speed * 2 * G_PI * solver->highest_wave / COURANT);
    for (int step = 0; step < steps; step++)
      spectral_step(&solver->spectral, &equation, stretch / steps);
  }
  return true;
}

bool navier_stokes_solve(const FlowProblem *problem, float *frames) {
  g_autoptr(Arena) arena = arena_create();
  Solver solver = make_solver(arena, (int)problem->points);
  spectral_to_modes(&solver.spectral, frames, solver.spectral.state);
  for (int64_t frame = 0; frame <= problem->frames; frame++) {
    double time = frame ? problem->duration / (double)problem->frames : problem->burn_in;
    if (!advance(&solver, problem->viscosity, time))
      return false;
    spectral_to_grid(&solver.spectral, solver.spectral.state, frames + frame * solver.size);
  }
  return measure_speed(&solver) < BLOWN_UP_SPEED;
}
