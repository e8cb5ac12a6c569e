#include "runtime/data/protocol.h"

#include <inttypes.h>
#include <math.h>

static bool read_shares(const json_t *value, void *target) {
  SplitShares *shares = target;
  *shares = (SplitShares){0};
  json_t *list = (json_t *)value;
  bool read = json_array_size(list) == 2
                  ? json_unpack(list, "[FF!]", &shares->training, &shares->test) == 0
                  : json_unpack(list, "[FFF!]", &shares->training, &shares->validation, &shares->test) == 0;
  if (!read || !(shares->training > 0 && shares->validation >= 0 && shares->test >= 0))
    return false;
  double sum = shares->training + shares->validation + shares->test;
  if (floor(shares->training) + floor(shares->validation) + floor(shares->test) != sum)
    return fabs(sum - 1) < 1e-6;
  *shares = (SplitShares){shares->training / sum, shares->validation / sum, shares->test / sum};
  return true;
}

const OptionType OPTION_SHARES = {
    "the shares [training, validation, test], which add up to 1 or are whole counts", read_shares};

bool cut_into_windows(const Dataset *dataset, const Protocol *protocol, DataPart *part, GError **error) {
  if (!protocol->window || part->trajectories == 0)
    return true;
  if (protocol->window > part->frames)
    return fail_with(error, "%s: a window of %" PRId64 " frames does not fit in %" PRId64, dataset->name,
                     protocol->window, part->frames);
  if (protocol->window <= given_frames(protocol))
    return fail_with(error, "a window of %" PRId64 " leaves no frame to predict", protocol->window);
  part->windows = part->frames / protocol->window;
  part->frames = part->stride = protocol->window;
  return part->windows == 1 || even_time_step(dataset) > 0 ||
         fail_with(error, "%s: its times are not evenly spaced, so it cannot be cut into windows",
                   dataset->name);
}

static bool keep_seen_frames(const Dataset *dataset, const Protocol *protocol, DataPart *part,
                             GError **error) {
  if (protocol->seen > part->frames)
    return fail_with(error, "%s: `seen` is %" PRId64 ", but a run has only %" PRId64 " frames", dataset->name,
                     protocol->seen, part->frames);
  if (protocol->seen && protocol->seen <= given_frames(protocol))
    return fail_with(error, "`seen` = %" PRId64 " leaves no frame to learn to predict", protocol->seen);
  part->frames = protocol->seen ? protocol->seen : part->frames;
  return true;
}

bool split_dataset(const Dataset *dataset, const Protocol *protocol, Split *split, GError **error) {
  SplitShares shares = protocol->shares;
  bool by_time = dataset->trajectories == 1;
  int64_t count = by_time ? dataset->frames : dataset->trajectories, given = given_frames(protocol);
  int64_t least_training = by_time ? given + 1 : 1, least_test = shares.test > 0;
  if (dataset->frames <= given || count < least_training + least_test)
    return fail_with(error, "%s: too few frames (%" PRId64 "): training needs %" PRId64 "%s", dataset->name,
                     dataset->frames, given + 1, by_time && least_test ? ", and the test another" : "");

  // In a small file validation gives way first.
  int64_t test = CLAMP(llround(shares.test * (double)count), least_test, count - least_training);
  int64_t validation = MIN(llround(shares.validation * (double)count), count - least_training - test);
  int64_t training = count - validation - test;

  *split = (Split){by_time, dataset_whole(dataset), dataset_whole(dataset), dataset_whole(dataset)};
  if (by_time) {
    split->training.frames = training;
    split->test.trajectories = test > 0;
    split->test.first_frame = count - test - given;
    split->test.frames = test + given;
    split->validation.trajectories = validation > 0;
    split->validation.first_frame = training - given;
    split->validation.frames = validation + given;
  } else {
    split->training.trajectories = training;
    split->test.first_trajectory = count - test;
    split->test.trajectories = test;
    split->validation.first_trajectory = training;
    split->validation.trajectories = validation;
  }
  return cut_into_windows(dataset, protocol, &split->training, error) &&
         keep_seen_frames(dataset, protocol, &split->training, error) &&
         cut_into_windows(dataset, protocol, &split->test, error);
}
