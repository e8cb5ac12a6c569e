// The report of one run, and the comparison of several. Both are the page in page/, which draws what it is
// given.
#pragma once

#include "runtime/prediction/outcome.h"

typedef struct {
  const char *name;
  const json_t *metrics;
  const char *log; // the path of log.csv, which need not exist
} ScoredRun;

typedef struct {
  ScoredRun run;
  const Outcome *outcome;
  const Module *module;
  Engine *engine; // as for roll_out
  int64_t seen;   // as for measure_errors
} Report;

// The caller frees the text.
GString *report_page(const Report *report, GError **error);
// Persistence is shown only if the runs had one test.
GString *comparison_page(const ScoredRun *runs, int count, bool one_test);

// As has_metric.
bool any_run_has(const ScoredRun *runs, int count, const char *key);
