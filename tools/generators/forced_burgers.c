// The forced Burgers data set "E1" of Brandstetter et al. (2022), as the AROMA paper uses it.
#include "tools/generators/forced_burgers_solver.h"
#include "tools/generators/recipe.h"

// Later than the original's last frame, the forcing could drive the speeds beyond what the steps allow.
enum { MOST_FRAMES = 249 };
enum { TRAINING = 2048, VALIDATION = 128, TEST = 128 };

static bool make_trajectory(G_GNUC_UNUSED void *problem, Trajectory trajectory) {
  GRand *random = trajectory.random;
  ForcingTerm forcing[FORCING_TERMS];
  for (int j = 0; j < FORCING_TERMS; j++) {
    forcing[j].amplitude = g_rand_double_range(random, -0.5, 0.5);
    forcing[j].frequency = g_rand_double_range(random, -0.4, 0.4);
    forcing[j].phase = g_rand_double_range(random, 0, 2 * G_PI);
    forcing[j].wave = g_rand_int_range(random, 1, HIGHEST_FORCED_WAVE + 1);
  }
  forced_burgers_solve(forcing, trajectory.dataset->frames, trajectory.frames);
  return true;
}

bool plan_forced_burgers(const Generation *generation, Recipe *recipe, GError **error) {
  int64_t frames = MOST_FRAMES, trajectories = TRAINING + VALIDATION + TEST;
  const Option options[] = {
      {"frames", &OPTION_COUNT, &frames}, {"trajectories", &OPTION_COUNT, &trajectories}, {0}};
  prefer_split(generation, TRAINING, VALIDATION, TEST);
  DataFacts facts = {.grid = SHAPE(FORCED_BURGERS_POINTS), .channels = 1};
  if (!recipe_read(recipe, generation, options, error) ||
      !require_at_most(generation, "frames", (double)frames, MOST_FRAMES, error) ||
      !recipe_create_dataset(recipe, "generated forced Burgers data", trajectories, frames,
                             (double)frames * FORCED_BURGERS_FRAME_TIME, facts, error))
    return false;
  recipe->make = make_trajectory;
  // In periods: every second of the solver's points, of which the last is at 1.
  for (int i = 0; i < FORCED_BURGERS_POINTS; i++)
    recipe->dataset->coordinates[0][i] = 2.0 * i / (2 * FORCED_BURGERS_POINTS - 1);
  return true;
}
