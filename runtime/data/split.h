// Training, validation and test data: by trajectory in file order, or by time if there is one trajectory.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/request.h"

typedef struct {
  double training, validation, test; // they add up to 1
} SplitShares;

#define DEFAULT_SHARES ((SplitShares){0.8, 0.1, 0.1})

extern const OptionType OPTION_SHARES; // SplitShares, from three numbers, or two with no validation

typedef struct {
  bool by_time;
  DataPart training;
  // Has no trajectories if its share is 0. Split by time, it begins one frame early, with the true frame
  // that its first prediction starts from.
  DataPart test;
} Split;

bool split_dataset(const Dataset *dataset, SplitShares shares, Split *split, GError **error);
