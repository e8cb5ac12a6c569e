// How far a forecast is from the truth, in physical units. docs/data.md defines each figure.
#pragma once

#include "runtime/prediction/forecast.h"

// `truth` has the runs that the rollout started from, at the points of its results. The frames of a run from
// `seen` on are those that training did not see; 0 stands for all. Gives a new reference to an object.
json_t *measure_errors(const Dataset *truth, const Rollout *rollout, const Forecast *forecast, int64_t seen);

// Its `relative_l2` alone, in one pass over the values; NAN if there is none.
double relative_l2_error(const Dataset *truth, const Rollout *rollout, const Forecast *forecast);
