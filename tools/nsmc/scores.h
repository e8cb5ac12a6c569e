// What `run` and `eval` share: from a forecast to a table, metrics.json and report.html.
#pragma once

#include "tools/nsmc/run_folder.h"
#include "tools/report/pages.h"

// Measures the report's metrics and prints them, after `heading` unless they are JSON. If there is a folder,
// it writes them there first, and the page last.
bool give_scores(Report report, const Settings *settings, const char *heading, const RunFolder *folder,
                 GError **error);
