#include "tools/nsmc/commands.h"
#include "tools/nsmc/fit.h"

#include <stdio.h>

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  g_autoptr(Fit) fit = fit_prepare(&settings, FIT_ONLY, error);
  if (!fit || !fit_train(fit, error))
    return false;
  if (fit->folder)
    puts(fit->folder->model);
  return true;
}

const Command TRAIN_COMMAND = {
    .name = "train",
    .usage = "FILE.nsm [-o FOLDER]",
    .summary = "Train, and write model.safetensors",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT | TAKES_FORCE | TAKES_TRAINING |
             TAKES_SWITCHES,
    .run = run_command,
};
