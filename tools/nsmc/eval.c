#include "runtime/files/json.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/fit.h"
#include "tools/nsmc/forecast.h"
#include "tools/nsmc/report.h"

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  g_auto(Forecast) forecast = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error) ||
      !forecast_make(&forecast, &settings, error))
    return false;
  warn_of_zero_trajectories(forecast.given);
  Metrics metrics = measure_errors(forecast.given, dataset_whole(forecast.given), forecast.predicted);
  g_autoptr(JsonValue) json = metrics_to_json(&metrics);
  if (settings.json)
    print_json(json);
  else
    print_metrics(&metrics);
  return true;
}

const Command EVAL_COMMAND = {
    .name = "eval",
    .usage = "MODEL.safetensors --data FILE",
    .summary = "Score a trained model on every trajectory of a file",
    .takes = TAKES_DATA | TAKES_ENGINE | TAKES_JSON,
    .run = run_command,
};
