#include "tools/nsmc/application.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/data_warnings.h"
#include "tools/nsmc/scores.h"

static bool check_folder(const RunFolder *folder, const Settings *settings, const char *query,
                         GError **error) {
  const char *paths[] = {folder->metrics, folder->report};
  for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
    if (!settings->force && g_file_test(paths[i], G_FILE_TEST_EXISTS))
      return fail_with(error, "%s exists; choose another folder with -o, or replace it with --force",
                       paths[i]);
    if (!settings_check_output(settings, paths[i], query, error))
      return false;
  }
  return true;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  g_auto(RolloutOptions) options = {0};
  g_autoptr(RunFolder) folder = NULL;
  if (!rollout_options_parse(&options, &settings, command, arguments, error) ||
      (settings.output && !((folder = run_folder_claim(&settings, error)) &&
                            check_folder(folder, &settings, options.query, error))))
    return false;
  // What is left of the command has no output of its own.
  g_clear_pointer(&settings.output, g_free);
  g_auto(Application) applied = {0};
  if (!apply_model(&applied, &settings, &options, FOR_SCORES, error))
    return false;
  Outcome outcome = {applied.query ? applied.query : applied.given, applied.rollout, &applied.forecast};
  warn_of_zero_trajectories(outcome.truth);
  g_autofree char *log = file_of_run(settings.operand, LOG_NAME);
  const ModelDescription *model = &applied.model->description;
  Report report = {
      {settings.operand, .log = log}, &outcome, model->module, applied.engine, model->protocol.seen};
  return give_scores(report, &settings, "", folder, error);
}

const Command EVAL_COMMAND = {
    .name = "eval",
    .usage = "MODEL.safetensors --data FILE [-o FOLDER]",
    .summary = "Score a trained model on every trajectory of a file",
    .takes = TAKES_DATA | TAKES_ENGINE | TAKES_JSON | TAKES_OUTPUT | TAKES_FORCE,
    .run = run_command,
};
