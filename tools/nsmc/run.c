#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/fit.h"
#include "tools/nsmc/report.h"

#include <stdio.h>

static bool report(const Fit *fit, const Metrics *metrics, GError **error) {
  g_autoptr(JsonValue) json = metrics_to_json(metrics);
  g_autoptr(GString) text = format_json(json);
  if (!output_write(fit->metrics_path, text->str, text->len, error))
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
  g_autoptr(Fit) fit = fit_prepare(&settings, error);
  if (!fit || !experiment_require(fit->experiment, GRAPH_PREDICT, error) ||
      !training_plan_check_testable(fit->plan, error) || !fit_train(fit, error))
    return false;
  fprintf(stderr, "wrote %s\n", fit->model_path);

  const Dataset *truth = fit->experiment->dataset;
  g_autoptr(Dataset) prediction = roll_out(fit->engine, fit->prediction, truth, &fit->test, error);
  if (!prediction)
    return false;
  Metrics metrics = measure_errors(truth, fit->test.part, prediction);
  return report(fit, &metrics, error);
}

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "FILE.nsm [-o FOLDER]",
    .summary = "Train, test, and write model.safetensors and metrics.json",
    .takes =
        TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT | TAKES_FORCE | TAKES_SWITCHES | TAKES_JSON,
    .run = run_command,
};
