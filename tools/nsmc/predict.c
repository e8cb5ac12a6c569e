#include "runtime/data/writer.h"
#include "tools/nsmc/application.h"
#include "tools/nsmc/commands.h"

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  g_auto(RolloutOptions) options = {0};
  g_auto(Application) applied = {0};
  if (!rollout_options_parse(&options, &settings, command, arguments, error) ||
      !(settings.output || fail_usage(error, "-o is missing")) ||
      !apply_model(&applied, &settings, &options, FOR_A_FILE, error))
    return false;
  Companions companions = {applied.forecast.spread, options.latent ? applied.forecast.latent : NULL};
  return dataset_write(applied.forecast.mean, &companions, settings.output, error);
}

const Command PREDICT_COMMAND = {
    .name = "predict",
    .usage = "MODEL.safetensors --data FILE -o OUT.h5",
    .summary = "Predict every trajectory of a file from its start",
    .takes = TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT,
    .run = run_command,
};
