// The Navier-Stokes data sets of the DiTTO paper, and that of Yin et al. (2023) as the AROMA paper uses it.
#include "tools/generators/navier_stokes_solver.h"
#include "tools/generators/recipe.h"

enum { MAX_POINTS = 2048, MAX_TIME = 1000000 };

static bool read_time(const json_t *value, void *target) {
  *(double *)target = json_number_value(value);
  return json_is_number(value) && json_number_value(value) >= 0;
}

static const OptionType OPTION_TIME = {"a number from 0", read_time};

static bool make_trajectory(void *context, Trajectory trajectory) {
  const FlowProblem *problem = context;
  navier_stokes_draw((int)problem->points, trajectory.random, trajectory.frames);
  return navier_stokes_solve(problem, trajectory.frames);
}

// `problem` and `trajectories` are the defaults.
static bool plan_flow(const Generation *generation, FlowProblem problem, int64_t trajectories, Recipe *recipe,
                      GError **error) {
  const Option options[] = {{"nu", &OPTION_POSITIVE, &problem.viscosity},
                            {"duration", &OPTION_POSITIVE, &problem.duration},
                            {"points", &OPTION_COUNT, &problem.points},
                            {"frames", &OPTION_COUNT, &problem.frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"burn_in", &OPTION_TIME, &problem.burn_in},
                            {0}};
  if (!recipe_read(recipe, generation, options, error) ||
      !require_even_points(generation, problem.points, MAX_POINTS, error) ||
      !require_at_most(generation, "duration", problem.duration, MAX_TIME, error) ||
      !require_at_most(generation, "burn_in", problem.burn_in, MAX_TIME, error))
    return false;
  if (!problem.duration)
    problem.duration = problem.viscosity < 1e-3 ? 20 : 50;
  recipe->make = make_trajectory;
  recipe->remedy = "raise `points` or `nu`";
  recipe_set_problem(recipe, &problem, sizeof problem);
  DataFacts facts = {.grid = SHAPE(problem.points, problem.points), .channels = 1};
  return recipe_create_dataset(recipe, "generated Navier-Stokes data", trajectories, problem.frames,
                               problem.duration, facts, error);
}

bool plan_navier_stokes(const Generation *generation, Recipe *recipe, GError **error) {
  return plan_flow(generation, (FlowProblem){.viscosity = 1e-3, .points = 64, .frames = 200}, 1000, recipe,
                   error);
}

bool plan_navier_stokes_aroma(const Generation *generation, Recipe *recipe, GError **error) {
  enum { TRAINING = 256, TEST = 16 };
  prefer_split(generation, TRAINING, 0, TEST);
  FlowProblem problem = {.viscosity = 1e-3, .burn_in = 28.5, .duration = 39, .points = 64, .frames = 39};
  if (!plan_flow(generation, problem, TRAINING + TEST, recipe, error))
    return false;
  // The authors keep every fourth point of a grid that they label from 0 to 1, both included.
  Dataset *dataset = recipe->dataset;
  for (int axis = 0; axis < 2; axis++)
    for (int64_t i = 0, points = dataset->facts.grid.size[axis]; i < points; i++)
      dataset->coordinates[axis][i] = 4 * (double)i / (double)(4 * points - 1);
  return true;
}
