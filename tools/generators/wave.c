// The acoustic wave data sets of the DiTTO paper, in two and three dimensions.
#include "tools/generators/recipe.h"
#include "tools/generators/wave_solver.h"

// The original's step is stable up to 900 points, in three dimensions.
enum { MIN_POINTS = 2 * PULSE_RADIUS + 2, MAX_POINTS = 512 };

static bool make_trajectory(void *context, Trajectory trajectory) {
  const WaveProblem *problem = context;
  int centre[MAX_SPACE_AXES];
  for (int axis = 0; axis < problem->dimensions; axis++)
    centre[axis] = g_rand_int_range(trajectory.random, PULSE_RADIUS, (int)problem->points - PULSE_RADIUS - 1);
  wave_solve(problem, centre, trajectory.frames);
  return true;
}

static bool check_problem(const Request *request, const WaveProblem *problem, GError **error) {
  if (problem->dimensions != 2 && problem->dimensions != 3)
    return request_fail(request, error, "`dimensions` must be 2 or 3");
  if (problem->points < MIN_POINTS || problem->points > MAX_POINTS)
    return request_fail(request, error, "`points` must be from %d, which hold the pulse, to %d", MIN_POINTS,
                        MAX_POINTS);
  return WAVE_FRAMES % problem->frames == 0 ||
         request_fail(request, error, "`frames` must divide %d", WAVE_FRAMES);
}

bool plan_wave(const Generation *generation, Recipe *recipe, GError **error) {
  WaveProblem problem = {.dimensions = 2, .frames = WAVE_FRAMES};
  int64_t trajectories = 1000;
  const Option options[] = {{"dimensions", &OPTION_COUNT, &problem.dimensions},
                            {"points", &OPTION_COUNT, &problem.points},
                            {"frames", &OPTION_COUNT, &problem.frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {0}};
  if (!recipe_read(recipe, generation, options, error))
    return false;
  if (!problem.points)
    problem.points = problem.dimensions == 2 ? 64 : 32;
  if (!check_problem(generation->request, &problem, error))
    return false;
  recipe->make = make_trajectory;
  recipe_set_problem(recipe, &problem, sizeof problem);
  int64_t n = problem.points;
  DataFacts facts = {.grid = problem.dimensions == 2 ? SHAPE(n, n) : SHAPE(n, n, n), .channels = 1};
  if (!recipe_create_dataset(recipe, "generated wave data", trajectories, problem.frames, WAVE_DURATION,
                             facts, error))
    return false;
  for (int axis = 0; axis < facts.grid.rank; axis++)
    space_nodes(recipe->dataset, axis, 0, G_PI);
  return true;
}
