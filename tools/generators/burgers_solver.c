// Fourier collocation without dealiasing, and the exponential Runge-Kutta scheme ETDRK4 of Cox and Matthews:
// the method that made the data of the DiTTO paper. The state is in double precision. The transforms are in
// single, but serve only the flux, whose rounding each step scales down by its length.
#include "tools/generators/burgers_solver.h"

#include "compiler/ir/arena.h"

#include <complex.h>
#include <kiss_fftr.h>
#include <math.h>

enum { MAX_HALVINGS = 3 };

// What one step does to one Fourier mode.
typedef struct {
  double decay, half_decay;   // by viscosity, over the step and over half of it
  double half_weight;         // of a flux in the three trial stages
  double first, middle, last; // of the four fluxes in the result
} ModeWeights;

typedef struct {
  int points, modes;
  kiss_fftr_cfg forward, backward;
  float *field;
  kiss_fft_cpx *spectrum;
  ModeWeights *weights;
  double complex *state, *stages[3], *fluxes[4];
} Solver;

// φ_n(z) = Σ z^k / (k + n)!, summed near 0, where the closed form cancels.
static double phi(int order, double z) {
  if (fabs(z) > 1)
    return order == 0 ? exp(z) : (phi(order - 1, z) - 1 / tgamma(order)) / z;
  double term = 1 / tgamma(order + 1), sum = 0;
  for (int k = 1; k <= 20; k++) {
    sum += term;
    term *= z / (k + order);
  }
  return sum;
}

static ModeWeights mode_weights(double rate, double step) {
  double z = rate * step, phi1 = phi(1, z), phi2 = phi(2, z), phi3 = phi(3, z);
  return (ModeWeights){.decay = exp(z),
                       .half_decay = exp(z / 2),
                       .half_weight = step / 2 * phi(1, z / 2),
                       .first = step * (phi1 - 3 * phi2 + 4 * phi3),
                       .middle = step * (2 * phi2 - 4 * phi3),
                       .last = step * (4 * phi3 - phi2)};
}

static kiss_fftr_cfg plan_transform(Arena *arena, int points, int inverse) {
  size_t bytes = 0;
  kiss_fftr_alloc(points, inverse, NULL, &bytes);
  return kiss_fftr_alloc(points, inverse, arena_allocate(arena, bytes, 1), &bytes);
}

static Solver make_solver(Arena *arena, int points) {
  int modes = points / 2 + 1;
  Solver solver = {.points = points,
                   .modes = modes,
                   .forward = plan_transform(arena, points, 0),
                   .backward = plan_transform(arena, points, 1),
                   .field = ARENA_NEW(arena, float, points),
                   .spectrum = ARENA_NEW(arena, kiss_fft_cpx, modes),
                   .weights = ARENA_NEW(arena, ModeWeights, modes),
                   .state = ARENA_NEW(arena, double complex, modes)};
  for (size_t i = 0; i < G_N_ELEMENTS(solver.stages); i++)
    solver.stages[i] = ARENA_NEW(arena, double complex, modes);
  for (size_t i = 0; i < G_N_ELEMENTS(solver.fluxes); i++)
    solver.fluxes[i] = ARENA_NEW(arena, double complex, modes);
  return solver;
}

static void to_grid(Solver *solver, const double complex *modes, float *field) {
  for (int k = 0; k < solver->modes; k++)
    solver->spectrum[k] = (kiss_fft_cpx){(float)creal(modes[k]), (float)cimag(modes[k])};
  kiss_fftri(solver->backward, solver->spectrum, field);
}

static void to_modes(Solver *solver, const float *field, double complex *modes) {
  kiss_fftr(solver->forward, field, solver->spectrum);
  double scale = 1.0 / solver->points;
  for (int k = 0; k < solver->modes; k++)
    modes[k] = scale * (solver->spectrum[k].r + I * solver->spectrum[k].i);
}

// The modes of -(u²/2)_x. The highest, a bare cosine, has no slope at the points.
static void find_flux(Solver *solver, const double complex *modes, double complex *flux) {
  to_grid(solver, modes, solver->field);
  for (int i = 0; i < solver->points; i++)
    solver->field[i] *= solver->field[i];
  to_modes(solver, solver->field, flux);
  for (int k = 0; k < solver->modes; k++)
    flux[k] = G_PI * k * (cimag(flux[k]) - I * creal(flux[k]));
  flux[solver->modes - 1] = 0;
}

static void take_step(Solver *solver) {
  const ModeWeights *w = solver->weights;
  double complex *u = solver->state, **stage = solver->stages, **flux = solver->fluxes;
  find_flux(solver, u, flux[0]);
  for (int i = 0; i < 2; i++) {
    for (int k = 0; k < solver->modes; k++)
      stage[i][k] = w[k].half_decay * u[k] + w[k].half_weight * flux[i][k];
    find_flux(solver, stage[i], flux[i + 1]);
  }
  for (int k = 0; k < solver->modes; k++)
    stage[2][k] = w[k].half_decay * stage[0][k] + w[k].half_weight * (2 * flux[2][k] - flux[0][k]);
  find_flux(solver, stage[2], flux[3]);
  for (int k = 0; k < solver->modes; k++)
    u[k] = w[k].decay * u[k] + w[k].first * flux[0][k] + w[k].middle * (flux[1][k] + flux[2][k]) +
           w[k].last * flux[3][k];
}

static double energy(const float *field, int points) {
  double sum = 0;
  for (int i = 0; i < points; i++)
    sum += (double)field[i] * field[i];
  return sum;
}

// The true solution only ever loses energy, so a gain shows an instability long before it overflows.
static bool integrate(Solver *solver, const BurgersProblem *problem, int64_t steps_per_frame, float *frames) {
  double step = problem->duration / (double)problem->frames / (double)steps_per_frame;
  for (int k = 0; k < solver->modes; k++)
    solver->weights[k] = mode_weights(-problem->viscosity * pow(2 * G_PI * k, 2), step);
  to_modes(solver, frames, solver->state);
  for (int64_t frame = 1; frame <= problem->frames; frame++) {
    for (int64_t i = 0; i < steps_per_frame; i++)
      take_step(solver);
    float *field = frames + frame * solver->points;
    to_grid(solver, solver->state, field);
    if (!(energy(field, solver->points) <= 1.001 * energy(field - solver->points, solver->points)))
      return false;
  }
  return true;
}

bool burgers_solve(const BurgersProblem *problem, float *frames) {
  g_autoptr(Arena) arena = arena_create();
  Solver solver = make_solver(arena, (int)problem->points);
  // The paper's steps are 1/200 on 128 points and 1/400 on 256; other grids keep that ratio.
  double steps_per_unit = 200 * fmax(1, (double)problem->points / 128);
  double steps_per_frame = ceil(steps_per_unit * problem->duration / (double)problem->frames);
  for (int halvings = 0; halvings <= MAX_HALVINGS; halvings++)
    if (integrate(&solver, problem, (int64_t)steps_per_frame << halvings, frames))
      return true;
  return false;
}
