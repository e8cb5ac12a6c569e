// How far a forecast is from the truth, in physical units. docs/metrics.md defines each figure.
#pragma once

#include "runtime/prediction/outcome.h"

// The frames of a run from `seen` on are those that training did not see; 0 stands for all. Gives a new
// reference to an object, which does not depend on the number of threads.
json_t *measure_errors(const Outcome *outcome, int64_t seen, int threads, GError **error);

// Its `relative_l2` alone, in one pass over the values; NAN if there is none.
double relative_l2_error(const Dataset *truth, const Rollout *rollout, const Forecast *forecast);
