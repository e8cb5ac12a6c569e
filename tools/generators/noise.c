// Independent standard-normal values: data for benchmarks, where only the shapes matter.
#include "runtime/data/statistics.h"
#include "tools/generators/recipe.h"

static bool make_noise(G_GNUC_UNUSED void *problem, Trajectory trajectory) {
  const Dataset *dataset = trajectory.dataset;
  for (int64_t i = 0, count = dataset->frames * frame_size(dataset->facts); i < count; i++)
    trajectory.frames[i] = (float)draw_normal(trajectory.random);
  return true;
}

bool plan_noise(const Generation *generation, Recipe *recipe, GError **error) {
  DataFacts facts = {.grid = SHAPE(128), .channels = 1};
  int64_t frames = 4, trajectories = 8;
  const Option options[] = {{"grid", &OPTION_GRID, &facts.grid},
                            {"channels", &OPTION_COUNT, &facts.channels},
                            {"frames", &OPTION_COUNT, &frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {0}};
  recipe->make = make_noise;
  return recipe_read(recipe, generation, options, error) &&
         recipe_create_dataset(recipe, "generated noise", trajectories, frames, 1, facts, error);
}
