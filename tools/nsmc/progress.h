// What a command says on standard error while it works: on a terminal a bar that redraws itself, and
// elsewhere a plain line now and then.
#pragma once

#include "tools/nsmc/settings.h"

// Ready when zeroed.
typedef struct {
  bool active, drawn;
  double start, last_shown; // seconds
  int64_t first_done;
} Progress;

// Whether progress_show is due. The first call after a finished task begins the next.
bool progress_due(Progress *progress, int64_t done, int64_t total);

// `note` follows the count. The task is finished when all is done.
void progress_show(Progress *progress, const char *label, int64_t done, int64_t total, const char *note);

// Ends the line of an unfinished bar, so that an error begins on its own.
void progress_clear(Progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

// For Tally.report and Generation.report, with a Progress as its context.
void progress_of_encoding(void *progress, int64_t done, int64_t total);
void progress_of_generation(void *progress, int64_t done, int64_t total);
void progress_of_rollout(void *progress, int64_t done, int64_t total);

// An engine that says what it is, and shows the compilation of kernels.
Engine *open_untested_engine(const Settings *settings, Progress *progress, GError **error);
// The same, once a GPU has passed the short self-test; its clock has the settings' seed.
Engine *open_engine(const Settings *settings, Progress *progress, GError **error);

void warn_user(const char *format, ...) G_GNUC_PRINTF(1, 2);

double seconds_now(void);
