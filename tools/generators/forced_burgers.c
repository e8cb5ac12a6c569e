// The forced Burgers data set "E1" of Brandstetter et al. (2022), as the AROMA paper uses it.
#include "tools/generators/forced_burgers_solver.h"
#include "tools/generators/generators.h"

// Later than the original's last frame, the forcing could drive the speeds beyond what the steps allow.
enum { MOST_FRAMES = 249 };
enum { TRAINING = 2048, VALIDATION = 128, TEST = 128, TRAJECTORIES = TRAINING + VALIDATION + TEST };

static bool make_trajectory(G_GNUC_UNUSED const void *problem, GRand *random, Dataset *dataset,
                            int64_t trajectory) {
  ForcingTerm forcing[FORCING_TERMS];
  for (int j = 0; j < FORCING_TERMS; j++) {
    forcing[j].amplitude = g_rand_double_range(random, -0.5, 0.5);
    forcing[j].frequency = g_rand_double_range(random, -0.4, 0.4);
    forcing[j].phase = g_rand_double_range(random, 0, 2 * G_PI);
    forcing[j].wave = g_rand_int_range(random, 1, HIGHEST_FORCED_WAVE + 1);
  }
  forced_burgers_solve(forcing, dataset->frames, dataset_frame(dataset, trajectory, 0));
  return true;
}

Dataset *generate_forced_burgers(const Generation *generation, GError **error) {
  int64_t frames = MOST_FRAMES, trajectories = TRAJECTORIES, seed = 0;
  const Option options[] = {{"frames", &OPTION_COUNT, &frames},
                            {"trajectories", &OPTION_COUNT, &trajectories},
                            {"seed", &OPTION_SEED, &seed},
                            {0}};
  if (generation->protocol)
    generation->protocol->shares = (SplitShares){
        (double)TRAINING / TRAJECTORIES, (double)VALIDATION / TRAJECTORIES, (double)TEST / TRAJECTORIES};
  if (!generation_read(generation, options, error))
    return NULL;
  if (frames > MOST_FRAMES) {
    request_fail(generation->request, error, "`frames` must be at most %d, after the first", MOST_FRAMES);
    return NULL;
  }
  DataFacts facts = {.grid = SHAPE(FORCED_BURGERS_POINTS), .channels = 1};
  Dataset *dataset = dataset_create("generated forced Burgers data", trajectories, frames + 1, facts,
                                    generation->extent, error);
  if (!dataset)
    return NULL;
  for (int64_t frame = 0; frame <= frames; frame++)
    dataset->times[frame] = (double)frame * FORCED_BURGERS_FRAME_TIME;
  // In periods: every second of the solver's points, of which the last is at 1.
  for (int i = 0; i < FORCED_BURGERS_POINTS; i++)
    dataset->coordinates[0][i] = 2.0 * i / (2 * FORCED_BURGERS_POINTS - 1);
  if (dataset->values)
    make_trajectories(dataset, make_trajectory, NULL, seed, generation->threads);
  return dataset;
}
