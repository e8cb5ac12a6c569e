#include "tools/nsmc/scores.h"

#include "runtime/files/json.h"
#include "runtime/files/output.h"
#include "runtime/prediction/metrics.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/report.h"
#include "tools/nsmc/terminal.h"

#include <stdio.h>

static bool write_page(const Report *report, const char *path, GError **error) {
  g_autoptr(GString) page = report_page(report, error);
  if (!page || !output_write(path, page->str, page->len, error))
    return false;
  print_line(stderr, "wrote %s", path);
  return true;
}

bool give_scores(Report report, const Settings *settings, const char *heading, const RunFolder *folder,
                 GError **error) {
  g_autoptr(JsonValue) metrics =
      measure_errors(report.outcome, report.seen, generator_threads(settings), error);
  if (!metrics)
    return false;
  g_autoptr(GString) text = folder || settings->json ? format_json(metrics) : NULL;
  if (folder && !output_write(folder->metrics, text->str, text->len, error))
    return false;
  fputs(text && settings->json ? text->str : heading, stdout);
  if (!settings->json)
    print_metrics(metrics);
  report.run.metrics = metrics;
  return !folder || write_page(&report, folder->report, error);
}
