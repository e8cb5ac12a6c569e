// What `eval` and `predict` share: a model file applied to every trajectory of a data file.
#pragma once

#include "runtime/data/dataset.h"
#include "tools/nsmc/settings.h"

typedef struct {
  Dataset *given, *predicted;
} Forecast;

// The operand is the model file, or the folder that holds it. If there is an output, it is checked first.
bool forecast_make(Forecast *forecast, const Settings *settings, GError **error);
void forecast_clear(Forecast *forecast);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Forecast, forecast_clear)
