// The viscous Burgers data sets of the DiTTO paper (Ovadia et al., arXiv:2307.09072): solutions from smooth
// Gaussian random fields.
#include "tools/generators/burgers_solver.h"
#include "tools/generators/generators.h"

#include <inttypes.h>
#include <kiss_fftr.h>
#include <math.h>

enum { MAX_POINTS = 1 << 16, MAX_DURATION = 1000000 };

// Wave number k has the amplitude √2 σ ((2πk)² + τ²)^(-γ/2).
typedef struct {
  const char *name;
  double sigma, tau, gamma;
} Spectrum;

// The authors' code and their paper disagree.
static const Spectrum SPECTRA[] = {{"code", 49, 7, 2.5}, {"paper", 25, 5, 2}};

static bool read_spectrum(const json_t *value, void *target) {
  for (size_t i = 0; i < G_N_ELEMENTS(SPECTRA); i++)
    if (g_strcmp0(json_string_value(value), SPECTRA[i].name) == 0) {
      *(Spectrum *)target = SPECTRA[i];
      return true;
    }
  return false;
}

static const OptionType OPTION_SPECTRUM = {"\"code\" or \"paper\"", read_spectrum};

typedef struct {
  BurgersProblem problem;
  Spectrum spectrum;
  int64_t trajectories, seed;
} BurgersSet;

static void draw_field(Spectrum spectrum, int points, GRand *random, float *field) {
  g_autofree kiss_fft_cpx *modes = g_new0(kiss_fft_cpx, points / 2 + 1);
  for (int k = 1; k <= points / 2; k++) {
    double amplitude = G_SQRT2 * spectrum.sigma * pow(hypot(2 * G_PI * k, spectrum.tau), -spectrum.gamma);
    // The inverse transform counts each mode twice, except the highest.
    double weight = k == points / 2 ? amplitude : amplitude / 2;
    modes[k].r = (float)(weight * draw_normal(random));
    modes[k].i = (float)(-weight * draw_normal(random));
  }
  kiss_fftr_cfg inverse = kiss_fftr_alloc(points, true, NULL, NULL);
  kiss_fftri(inverse, modes, field);
  kiss_fftr_free(inverse);
}

static bool make_trajectory(const void *problem, GRand *random, Dataset *dataset, int64_t trajectory) {
  const BurgersSet *set = problem;
  float *frames = dataset_frame(dataset, trajectory, 0);
  draw_field(set->spectrum, (int)set->problem.points, random, frames);
  return burgers_solve(&set->problem, frames);
}

static bool read_settings(const Generation *generation, BurgersSet *set, GError **error) {
  *set = (BurgersSet){.problem = {.viscosity = 0.01, .duration = 1, .frames = 200},
                      .spectrum = SPECTRA[0],
                      .trajectories = 1000};
  BurgersProblem *problem = &set->problem;
  const Option options[] = {{"nu", &OPTION_POSITIVE, &problem->viscosity},
                            {"duration", &OPTION_POSITIVE, &problem->duration},
                            {"points", &OPTION_COUNT, &problem->points},
                            {"frames", &OPTION_COUNT, &problem->frames},
                            {"trajectories", &OPTION_COUNT, &set->trajectories},
                            {"seed", &OPTION_SEED, &set->seed},
                            {"spectrum", &OPTION_SPECTRUM, &set->spectrum},

                            {0}};
  if (!generation_read(generation, options, error))
    return false;
  if (!problem->points)
    problem->points = problem->viscosity < 0.01 ? 256 : 128;
  if (problem->points % 2 || problem->points < 4 || problem->points > MAX_POINTS)
    return request_fail(generation->request, error, "`points` must be even, from 4 to %d", MAX_POINTS);
  return problem->duration <= MAX_DURATION ||
         request_fail(generation->request, error, "`duration` must be at most %d", MAX_DURATION);
}

Dataset *generate_burgers(const Generation *generation, GError **error) {
  BurgersSet set;
  if (!read_settings(generation, &set, error))
    return NULL;
  DataFacts facts = {.grid = SHAPE(set.problem.points), .channels = 1};
  g_autoptr(Dataset) dataset = dataset_create("generated Burgers data", set.trajectories,
                                              set.problem.frames + 1, facts, generation->extent, error);
  if (!dataset)
    return NULL;
  space_evenly(dataset, set.problem.duration);
  int64_t failed =
      dataset->values ? make_trajectories(dataset, make_trajectory, &set, set.seed, generation->threads) : -1;
  if (failed < 0)
    return g_steal_pointer(&dataset);
  request_fail(generation->request, error,
               "trajectory %" PRId64 " blows up, as %" PRId64
               " points do not resolve its shocks; raise `points` or `nu`",
               failed, set.problem.points);
  return NULL;
}
