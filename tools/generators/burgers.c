// The viscous Burgers data sets of the DiTTO paper (Ovadia et al., arXiv:2307.09072): solutions from smooth
// Gaussian random fields.
#include "runtime/data/statistics.h"
#include "tools/generators/burgers_solver.h"
#include "tools/generators/recipe.h"

#include <kiss_fftr.h>
#include <math.h>

enum { MAX_POINTS = 1 << 16, MAX_DURATION = 1000000 };

// Wave number k has the amplitude √2 σ ((2πk)² + τ²)^(-γ/2).
typedef struct {
  double sigma, tau, gamma;
} Spectrum;

// The authors' code and their paper disagree.
static const Spectrum CODE_SPECTRUM = {49, 7, 2.5}, PAPER_SPECTRUM = {25, 5, 2};

static bool read_spectrum(const json_t *value, void *target) {
  bool paper = g_strcmp0(json_string_value(value), "paper") == 0;
  *(Spectrum *)target = paper ? PAPER_SPECTRUM : CODE_SPECTRUM;
  return paper || g_strcmp0(json_string_value(value), "code") == 0;
}

static const OptionType OPTION_SPECTRUM = {"\"code\" or \"paper\"", read_spectrum};

typedef struct {
  BurgersProblem problem;
  Spectrum spectrum;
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

static bool make_trajectory(void *context, Trajectory trajectory) {
  const BurgersSet *set = context;
  draw_field(set->spectrum, (int)set->problem.points, trajectory.random, trajectory.frames);
  return burgers_solve(&set->problem, trajectory.frames);
}

bool plan_burgers(const Generation *generation, Recipe *recipe, GError **error) {
  BurgersSet set = {.problem = {.viscosity = 0.01, .duration = 1, .frames = 200}, .spectrum = CODE_SPECTRUM};
  BurgersProblem *problem = &set.problem;
  int64_t trajectories = 1000;
  const Option options[] = {{"nu", &OPTION_POSITIVE, &problem->viscosity},
                            {"duration", &OPTION_POSITIVE, &problem->duration},
                            {"points", &OPTION_COUNT, &problem->points},
                            {"frames", &OPTION_COUNT, &problem->frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"spectrum", &OPTION_SPECTRUM, &set.spectrum},
                            {0}};
  if (!recipe_read(recipe, generation, options, error))
    return false;
  if (!problem->points)
    problem->points = problem->viscosity < 0.01 ? 256 : 128;
  if (!require_even_points(generation, problem->points, MAX_POINTS, error) ||
      !require_at_most(generation, "duration", problem->duration, MAX_DURATION, error))
    return false;
  recipe->make = make_trajectory;
  recipe->remedy = "the grid does not resolve its shocks, so raise `points` or `nu`";
  recipe_set_problem(recipe, &set, sizeof set);
  DataFacts facts = {.grid = SHAPE(problem->points), .channels = 1};
  return recipe_create_dataset(recipe, "generated Burgers data", trajectories, problem->frames,
                               problem->duration, facts, error);
}
