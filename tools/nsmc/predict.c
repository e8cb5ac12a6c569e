#include "runtime/data/writer.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/forecast.h"

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  g_auto(Forecast) forecast = {0};
  return settings_parse(&settings, command, NULL, arguments, error) &&
         (settings.output || fail_usage(error, "-o is missing")) &&
         forecast_make(&forecast, &settings, error) &&
         dataset_write(forecast.predicted, NULL, settings.output, error);
}

const Command PREDICT_COMMAND = {
    .name = "predict",
    .usage = "MODEL.safetensors --data FILE -o OUT.h5",
    .summary = "Predict every trajectory of a file from its first frame",
    .takes = TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT,
    .run = run_command,
};
