#include "tools/generators/spectral.h"

#include <kiss_fftr.h>
#include <math.h>

enum { FORWARD, BACKWARD, DIRECTIONS };

// What one step does to one Fourier mode.
typedef struct {
  double decay, half_decay;   // by viscosity, over the step and over half of it
  double half_weight;         // of a flux in the three trial stages
  double first, middle, last; // of the four fluxes in the result
} ModeWeights;

typedef struct Workspace {
  kiss_fftr_cfg along_rows[DIRECTIONS];
  kiss_fft_cfg along_columns[DIRECTIONS];
  kiss_fft_cpx *spectrum, *column;
  double step; // that the weights are for
  ModeWeights *weights;
  double complex *stages[3], *fluxes[4];
} Workspace;

Spectral spectral_create(Arena *arena, int dimensions, int points) {
  int rows = dimensions == 1 ? 1 : points, columns = points / 2 + 1, modes = rows * columns;
  Workspace *work = ARENA_NEW(arena, Workspace, 1);
  for (int direction = 0; direction < DIRECTIONS; direction++) {
    size_t bytes = 0;
    kiss_fftr_alloc(points, direction, NULL, &bytes);
    work->along_rows[direction] = kiss_fftr_alloc(points, direction, arena_allocate(arena, bytes, 1), &bytes);
    kiss_fft_alloc(rows, direction, NULL, &bytes);
    work->along_columns[direction] = kiss_fft_alloc(rows, direction, arena_allocate(arena, bytes, 1), &bytes);
  }
  work->spectrum = ARENA_NEW(arena, kiss_fft_cpx, modes);
  work->column = ARENA_NEW(arena, kiss_fft_cpx, rows);
  work->weights = ARENA_NEW(arena, ModeWeights, modes);
  for (size_t i = 0; i < G_N_ELEMENTS(work->stages); i++)
    work->stages[i] = ARENA_NEW(arena, double complex, modes);
  for (size_t i = 0; i < G_N_ELEMENTS(work->fluxes); i++)
    work->fluxes[i] = ARENA_NEW(arena, double complex, modes);
  return (Spectral){points, rows, columns, modes, ARENA_NEW(arena, double complex, modes), work};
}

double spectral_frequency(const Spectral *spectral, int index) {
  return 2 * G_PI * (index <= spectral->points / 2 ? index : index - spectral->points);
}

double spectral_square(const Spectral *spectral, int mode) {
  return pow(spectral_frequency(spectral, mode / spectral->columns), 2) +
         pow(spectral_frequency(spectral, mode % spectral->columns), 2);
}

// ---- Transforms

static void transform_columns(const Spectral *spectral, int direction) {
  const Workspace *work = spectral->work;
  for (int column = 0; spectral->rows > 1 && column < spectral->columns; column++) {
    kiss_fft_stride(work->along_columns[direction], work->spectrum + column, work->column, spectral->columns);
    for (int row = 0; row < spectral->rows; row++)
      work->spectrum[row * spectral->columns + column] = work->column[row];
  }
}

void spectral_to_grid(const Spectral *spectral, const double complex *modes, float *field) {
  kiss_fft_cpx *spectrum = spectral->work->spectrum;
  for (int k = 0; k < spectral->modes; k++)
    spectrum[k] = (kiss_fft_cpx){(float)creal(modes[k]), (float)cimag(modes[k])};
  transform_columns(spectral, BACKWARD);
  for (int row = 0; row < spectral->rows; row++)
    kiss_fftri(spectral->work->along_rows[BACKWARD], spectrum + row * spectral->columns,
               field + row * spectral->points);
}

void spectral_to_modes(const Spectral *spectral, const float *field, double complex *modes) {
  kiss_fft_cpx *spectrum = spectral->work->spectrum;
  for (int row = 0; row < spectral->rows; row++)
    kiss_fftr(spectral->work->along_rows[FORWARD], field + row * spectral->points,
              spectrum + row * spectral->columns);
  transform_columns(spectral, FORWARD);
  double scale = 1.0 / (spectral->rows * spectral->points);
  for (int k = 0; k < spectral->modes; k++)
    modes[k] = scale * (spectrum[k].r + I * spectrum[k].i);
}

// ---- Time steps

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

void spectral_step(const Spectral *spectral, const SpectralEquation *equation, double step) {
  Workspace *work = spectral->work;
  ModeWeights *w = work->weights;
  int modes = spectral->modes;
  for (int k = 0; step != work->step && k < modes; k++)
    w[k] = mode_weights(-equation->viscosity * spectral_square(spectral, k), step);
  work->step = step;

  double complex *u = spectral->state, **stage = work->stages, **flux = work->fluxes;
  equation->find_flux(equation->context, u, flux[0]);
  for (int i = 0; i < 2; i++) {
    for (int k = 0; k < modes; k++)
      stage[i][k] = w[k].half_decay * u[k] + w[k].half_weight * flux[i][k];
    equation->find_flux(equation->context, stage[i], flux[i + 1]);
  }
  for (int k = 0; k < modes; k++)
    stage[2][k] = w[k].half_decay * stage[0][k] + w[k].half_weight * (2 * flux[2][k] - flux[0][k]);
  equation->find_flux(equation->context, stage[2], flux[3]);
  for (int k = 0; k < modes; k++)
    u[k] = w[k].decay * u[k] + w[k].first * flux[0][k] + w[k].middle * (flux[1][k] + flux[2][k]) +
           w[k].last * flux[3][k];
}
