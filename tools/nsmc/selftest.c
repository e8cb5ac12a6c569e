#include "runtime/selftest/selftest.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/progress.h"

#include <stdio.h>

static void show_part(G_GNUC_UNUSED void *context, const char *part, double worst) {
  printf("%-16s largest error %.1e\n", part, worst);
  fflush(stdout);
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, NULL, arguments, error))
    return false;
  g_auto(Progress) progress = {0};
  g_autoptr(Engine) engine = open_untested_engine(&settings, &progress, error);
  if (!engine || !selftest(engine, show_part, NULL, error))
    return false;
  printf("passed on %s\n", engine_describe(engine));
  return true;
}

const Command SELFTEST_COMMAND = {
    .name = "selftest",
    .summary = "Compare a device with the reference interpreter",
    .takes = TAKES_DEVICE | TAKES_THREADS | TAKES_SWITCHES,
    .run = run_command,
};
