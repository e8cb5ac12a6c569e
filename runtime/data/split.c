#include "runtime/data/split.h"

#include <inttypes.h>
#include <math.h>

static bool read_shares(const json_t *value, void *target) {
  SplitShares *shares = target;
  *shares = (SplitShares){0};
  json_t *list = (json_t *)value;
  bool read = json_array_size(list) == 2
                  ? json_unpack(list, "[FF!]", &shares->training, &shares->test) == 0
                  : json_unpack(list, "[FFF!]", &shares->training, &shares->validation, &shares->test) == 0;
  return read && shares->training > 0 && shares->validation >= 0 && shares->test >= 0 &&
         fabs(shares->training + shares->validation + shares->test - 1) < 1e-6;
}

const OptionType OPTION_SHARES = {"the shares [training, validation, test], which add up to 1", read_shares};

bool split_dataset(const Dataset *dataset, SplitShares shares, Split *split, GError **error) {
  bool by_time = dataset->trajectories == 1;
  int64_t count = by_time ? dataset->frames : dataset->trajectories;
  int64_t least_training = by_time ? 2 : 1, least_test = shares.test > 0;
  if (dataset->frames < 2 || count < least_training + least_test)
    return fail_with(error, "%s: too few frames (%" PRId64 "): training needs two%s", dataset->name,
                     dataset->frames, by_time && least_test ? ", and the test another" : "");

  // In a small file validation gives way first.
  int64_t test = CLAMP(llround(shares.test * (double)count), least_test, count - least_training);
  int64_t validation = MIN(llround(shares.validation * (double)count), count - least_training - test);
  int64_t training = count - validation - test;

  *split = (Split){.by_time = by_time};
  if (by_time) {
    split->training = (DataPart){.trajectories = 1, .frames = training};
    split->test = (DataPart){.trajectories = test > 0, .first_frame = count - test - 1, .frames = test + 1};
  } else {
    split->training = (DataPart){.trajectories = training, .frames = dataset->frames};
    split->test =
        (DataPart){.first_trajectory = count - test, .trajectories = test, .frames = dataset->frames};
  }
  return true;
}
