#include "runtime/training/metrics.h"

#include <math.h>

typedef enum { GUESS_PREDICTION, GUESS_FIRST_FRAME } Guess;

static Errors compare(const Dataset *truth, DataPart part, const Dataset *prediction, Guess guess) {
  int64_t size = frame_size(truth->facts), ratio_count = 0;
  double ratios = 0, all_errors = 0;
  for (int64_t n = 0; n < part.trajectories; n++) {
    double errors = 0, squares = 0;
    for (int64_t frame = 1; frame < part.frames; frame++) {
      const float *wanted = dataset_frame(truth, part.first_trajectory + n, part.first_frame + frame);
      const float *got = dataset_frame(prediction, n, guess == GUESS_FIRST_FRAME ? 0 : frame);
      for (int64_t i = 0; i < size; i++) {
        double value = wanted[i], miss = got[i] - value;
        errors += miss * miss;
        squares += value * value;
      }
    }
    all_errors += errors;
    ratios += squares > 0 ? sqrt(errors / squares) : 0;
    ratio_count += squares > 0;
  }
  return (Errors){.relative_l2 = ratios / (double)MAX(ratio_count, 1),
                  .mse = all_errors / (double)(part.trajectories * (part.frames - 1) * size)};
}

Metrics measure_errors(const Dataset *truth, DataPart part, const Dataset *prediction) {
  return (Metrics){.model = compare(truth, part, prediction, GUESS_PREDICTION),
                   .persistence = compare(truth, part, prediction, GUESS_FIRST_FRAME),
                   .trajectories = part.trajectories,
                   .frames = part.frames - 1};
}

json_t *metrics_to_json(const Metrics *metrics) {
  return json_pack("{s:f, s:f, s:f, s:f, s:I, s:I}", "relative_l2", metrics->model.relative_l2, "mse",
                   metrics->model.mse, "persistence_relative_l2", metrics->persistence.relative_l2,
                   "persistence_mse", metrics->persistence.mse, "trajectories",
                   (json_int_t)metrics->trajectories, "frames", (json_int_t)metrics->frames);
}
