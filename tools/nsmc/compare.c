#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/report.h"
#include "tools/nsmc/scores.h"
#include "tools/nsmc/terminal.h"
#include "tools/report/metric_names.h"

#include <math.h>
#include <stdio.h>

static void clear_run(void *item) {
  const ScoredRun *run = item;
  json_decref((json_t *)run->metrics);
  g_free((char *)run->log);
}

// The operand is a run's folder, or a file of metrics.
static bool read_run(GArray *runs, const char *operand, const char *output, GError **error) {
  g_autofree char *path =
      g_file_test(operand, G_FILE_TEST_IS_DIR) ? file_of_run(operand, METRICS_NAME) : g_strdup(operand);
  json_error_t problem;
  ScoredRun run = {operand, json_load_file(path, 0, &problem), file_of_run(operand, LOG_NAME)};
  g_array_append_val(runs, run);
  if (!g_file_test(path, G_FILE_TEST_EXISTS))
    return fail_with(error, "there is no %s; `nsmc run` and `nsmc eval -o FOLDER` write one", path);
  if (!run.metrics)
    return fail_with(error, "%s is not a file of metrics: %s", path, problem.text);
  if (!json_object_get(run.metrics, "relative_l2") || !json_is_array(json_object_get(run.metrics, "times")))
    return fail_with(error, "%s is not a file of metrics: it lacks `relative_l2` or `times`", path);
  return !output || output_check(output, (const char *[]){path, run.log}, 2, error);
}

// Persistence knows no model, so its error tells the data and the protocol apart.
static bool have_one_test(const ScoredRun *first, const ScoredRun *other) {
  double a = json_number_value(of_persistence(first->metrics, "mse"));
  double b = json_number_value(of_persistence(other->metrics, "mse"));
  return fabs(a - b) <= 1e-6 * fabs(a);
}

// The bands would make it too wide for a terminal.
static bool is_column(const ScoredRun *runs, int count, const char *key) {
  return any_run_has(runs, count, key) &&
         !g_strv_contains((const char *[]){"mse_low", "mse_middle", "mse_high", NULL}, key);
}

static void print_table(const ScoredRun *runs, int count, bool one_test) {
  enum { HEADING = -1 };
  for (int row = HEADING; row < count + one_test; row++) {
    for (const MetricName *name = METRIC_NAMES; name->key; name++) {
      if (!is_column(runs, count, name->key))
        continue;
      Figure figure = figure_of(row == HEADING ? NULL
                                : row < count  ? json_object_get(runs[row].metrics, name->key)
                                               : of_persistence(runs[0].metrics, name->key));
      printf("%*s  ", MAX((int)strlen(name->title), 10), row == HEADING ? name->title : figure.text);
    }
    print_line(stdout, "%s", row == HEADING ? "run" : row < count ? runs[row].name : "(persistence)");
  }
}

static bool compare(char **operands, const char *output, GError **error) {
  g_autoptr(GArray) list = g_array_new(false, false, sizeof(ScoredRun));
  g_array_set_clear_func(list, clear_run);
  for (; *operands; operands++)
    if (!read_run(list, *operands, output, error))
      return false;
  const ScoredRun *runs = (const ScoredRun *)list->data;
  int count = (int)list->len, alike = 1;
  while (alike < count && have_one_test(runs, runs + alike))
    alike++;
  if (alike < count)
    warn_user("%s and %s were scored on different data or frames", runs[0].name, runs[alike].name);
  g_autoptr(GString) page = output ? comparison_page(runs, count, alike == count) : NULL;
  if (page && !output_write(output, page->str, page->len, error))
    return false;
  print_table(runs, count, alike == count);
  return true;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  return settings_parse(&settings, command, NULL, arguments, error) &&
         compare(settings.operands, settings.output, error);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .usage = "RUN... [-o PAGE.html]",
    .summary = "Put the metrics and the curves of runs side by side",
    .takes = TAKES_OUTPUT | TAKES_OPERANDS,
    .run = run_command,
};
