#include "tools/nsmc/application.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/fit.h"
#include "tools/nsmc/scores.h"
#include "tools/nsmc/terminal.h"

#include <stdio.h>

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  g_autoptr(Fit) fit = fit_prepare(&settings, FIT_AND_TEST, error);
  if (!fit || !fit_train(fit, error))
    return false;
  if (!fit->folder)
    return true;
  print_line(stderr, "wrote %s", fit->folder->model);

  warn_of_frames_left_out(fit->test);
  g_auto(Forecast) forecast = {0};
  if (!roll_out(fit->engine, fit->test, (Tally){.report = progress_of_rollout, &fit->progress}, &forecast,
                error))
    return false;
  Outcome outcome = {fit->experiment->dataset, fit->test, &forecast};
  g_autofree char *name = g_path_get_basename(settings.operand);
  Report report = {{name, .log = fit->folder->log},
                   &outcome,
                   fit->experiment->module,
                   fit->engine,
                   fit->experiment->protocol.seen};
  return give_scores(report, &settings, "test split: ", fit->folder, error);
}

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "FILE.nsm [-o FOLDER]",
    .summary = "Train, test, and write model.safetensors, metrics.json and report.html",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT | TAKES_FORCE | TAKES_TRAINING |
             TAKES_SWITCHES | TAKES_JSON,
    .run = run_command,
};
