// Running a rollout: encoding the starts, moving them in time, and decoding what is shown.
#pragma once

#include "runtime/prediction/mapper.h"
#include "runtime/prediction/rollout.h"

// Each has a trajectory for each run, and the rollout's shown frames. They are streamed if what is given is.
typedef struct {
  Dataset *mean;
  Dataset *spread; // the members' sample deviation; NULL without an ensemble
  Dataset *latent; // of the first member; NULL if the model has none
} Forecast;

// The engine must hold what the graphs read, and have no executable. The tally's counts are set here.
// A prediction that is not finite is an error.
bool roll_out(Engine *engine, const Rollout *rollout, Tally tally, Forecast *forecast, GError **error);
void forecast_clear(Forecast *forecast);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Forecast, forecast_clear)
