#include "runtime/files/json.h"
#include "runtime/prediction/metrics.h"
#include "tools/nsmc/application.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/data_warnings.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/report.h"

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  g_auto(RolloutOptions) options = {0};
  g_auto(Application) applied = {0};
  if (!rollout_options_parse(&options, &settings, command, arguments, error) ||
      !apply_model(&applied, &settings, &options, FOR_SCORES, error))
    return false;
  const Dataset *truth = applied.query ? applied.query : applied.given;
  warn_of_zero_trajectories(truth);
  Outcome outcome = {truth, applied.rollout, &applied.forecast};
  g_autoptr(JsonValue) json =
      measure_errors(&outcome, applied.model->description.protocol.seen, generator_threads(&settings), error);
  if (!json)
    return false;
  if (settings.json)
    print_json(json);
  else
    print_metrics(json);
  return true;
}

const Command EVAL_COMMAND = {
    .name = "eval",
    .usage = "MODEL.safetensors --data FILE",
    .summary = "Score a trained model on every trajectory of a file",
    .takes = TAKES_DATA | TAKES_ENGINE | TAKES_JSON,
    .run = run_command,
};
