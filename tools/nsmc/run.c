#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "runtime/prediction/metrics.h"
#include "tools/nsmc/application.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/fit.h"
#include "tools/nsmc/report.h"

#include <stdio.h>

static bool report(const Fit *fit, const json_t *metrics, GError **error) {
  g_autoptr(GString) text = format_json(metrics);
  if (!output_write(fit->folder->metrics, text->str, text->len, error))
    return false;
  if (fit->experiment->settings->json) {
    fputs(text->str, stdout);
  } else {
    fputs("test split: ", stdout);
    print_metrics(metrics);
  }
  return true;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  g_autoptr(Fit) fit = fit_prepare(&settings, FIT_AND_TEST, error);
  if (!fit || !fit_train(fit, error))
    return false;
  if (!fit->folder)
    return true;
  fprintf(stderr, "wrote %s\n", fit->folder->model);

  warn_of_frames_left_out(fit->test);
  g_auto(Forecast) forecast = {0};
  if (!roll_out(fit->engine, fit->test, (Tally){.report = progress_of_rollout, &fit->progress}, &forecast,
                error))
    return false;
  Outcome outcome = {fit->experiment->dataset, fit->test, &forecast};
  g_autoptr(JsonValue) metrics =
      measure_errors(&outcome, fit->experiment->protocol.seen, generator_threads(&settings), error);
  return metrics && report(fit, metrics, error);
}

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "FILE.nsm [-o FOLDER]",
    .summary = "Train, test, and write model.safetensors and metrics.json",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT | TAKES_FORCE | TAKES_TRAINING |
             TAKES_SWITCHES | TAKES_JSON,
    .run = run_command,
};
