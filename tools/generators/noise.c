// Independent standard-normal values: data for benchmarks, where only the shapes matter.
#include "tools/generators/generators.h"

static bool make_noise(G_GNUC_UNUSED const void *problem, GRand *random, Dataset *dataset,
                       int64_t trajectory) {
  float *frames = dataset_frame(dataset, trajectory, 0);
  for (int64_t i = 0, count = dataset->frames * frame_size(dataset->facts); i < count; i++)
    frames[i] = (float)draw_normal(random);
  return true;
}

Dataset *generate_noise(const Generation *generation, GError **error) {
  DataFacts facts = {.grid = SHAPE(128), .channels = 1};
  int64_t frames = 4, trajectories = 8, seed = 0;
  const Option options[] = {{"grid", &OPTION_GRID, &facts.grid},
                            {"channels", &OPTION_COUNT, &facts.channels},
                            {"frames", &OPTION_COUNT, &frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"seed", &OPTION_SEED, &seed},

                            {0}};
  if (!generation_read(generation, options, error))
    return NULL;
  Dataset *dataset =
      dataset_create("generated noise", trajectories, frames + 1, facts, generation->extent, error);
  if (!dataset)
    return NULL;
  space_evenly(dataset, 1);
  if (dataset->values)
    make_trajectories(dataset, make_noise, NULL, seed, generation->threads);
  return dataset;
}
