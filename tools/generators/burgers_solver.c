// Fourier collocation without dealiasing, and ETDRK4: the method that made the data of the DiTTO paper.
#include "tools/generators/burgers_solver.h"

#include "tools/generators/spectral.h"

#include <math.h>

enum { MAX_HALVINGS = 3 };

typedef struct {
  Spectral spectral;
  float *field;
} Solver;

// The modes of -(u²/2)_x. The highest, a bare cosine, has no slope at the points.
static void find_flux(void *context, const double complex *modes, double complex *flux) {
  const Solver *solver = context;
  const Spectral *spectral = &solver->spectral;
  spectral_to_grid(spectral, modes, solver->field);
  for (int i = 0; i < spectral->points; i++)
    solver->field[i] *= solver->field[i];
  spectral_to_modes(spectral, solver->field, flux);
  for (int k = 0; k < spectral->modes; k++)
    flux[k] = G_PI * k * (cimag(flux[k]) - I * creal(flux[k]));
  flux[spectral->modes - 1] = 0;
}

static double energy(const float *field, int64_t points) {
  double sum = 0;
  for (int64_t i = 0; i < points; i++)
    sum += (double)field[i] * field[i];
  return sum;
}

// The true solution only ever loses energy, so a gain shows an instability long before it overflows.
static bool integrate(Solver *solver, const BurgersProblem *problem, int64_t steps_per_frame, float *frames) {
  const Spectral *spectral = &solver->spectral;
  SpectralEquation equation = {problem->viscosity, find_flux, solver};
  double step = problem->duration / (double)problem->frames / (double)steps_per_frame;
  spectral_to_modes(spectral, frames, spectral->state);
  for (int64_t frame = 1; frame <= problem->frames; frame++) {
    for (int64_t i = 0; i < steps_per_frame; i++)
      spectral_step(spectral, &equation, step);
    float *field = frames + frame * problem->points;
    spectral_to_grid(spectral, spectral->state, field);
    if (!(energy(field, problem->points) <= 1.001 * energy(field - problem->points, problem->points)))
      return false;
  }
  return true;
}

bool burgers_solve(const BurgersProblem *problem, float *frames) {
  g_autoptr(Arena) arena = arena_create();
  Solver solver = {spectral_create(arena, 1, (int)problem->points), ARENA_NEW(arena, float, problem->points)};
  // The paper's steps are 1/200 on 128 points and 1/400 on 256; other grids keep that ratio.
  double steps_per_unit = 200 * fmax(1, (double)problem->points / 128);
  double steps_per_frame = ceil(steps_per_unit * problem->duration / (double)problem->frames);
  for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++)
    if (integrate(&solver, problem, (int64_t)steps_per_frame << halvings, frames))
      return true;
  return false;
}
