#include "tools/nsmc/profile.h"

#include "tools/nsmc/progress.h"

#include <stdio.h>

typedef struct {
  const Program *program;
  const Launch *launch;
  int number;      // in its program, as `dump --stage kernels` counts
  int64_t repeats; // for the parts of the batch, and the trips of a loop
  double seconds;  // of one run, summed over workers
} TimedLaunch;

static int count_launches(const Program *program) {
  int count = 0;
  for (int p = 0; p < program->phases.count; p++)
    count += program->phases.items[p].launch_count;
  return count;
}

static bool time_launches(ExecutablePart part, GArray *launches, double seconds, GError **error) {
  const Program *program = executable_program(part.executable);
  g_autofree double *totals = g_new0(double, count_launches(program) + 1);
  int runs = 0;
  for (double end = seconds_now() + seconds; runs == 0 || seconds_now() < end; runs++)
    if (!executable_profile(part.executable, totals, error))
      return false;
  for (int p = 0, number = 0; p < program->phases.count; p++) {
    const Phase *phase = &program->phases.items[p];
    for (int i = 0; i < phase->launch_count; i++, number++) {
      TimedLaunch timed = {program, &phase->launches[i], number, phase->parts * part.times,
                           totals[number] / runs * (double)part.times};
      g_array_append_val(launches, timed);
    }
  }
  return true;
}

static int compare_dearest_first(const void *a, const void *b) {
  const TimedLaunch *first = a, *second = b;
  return (first->seconds < second->seconds) - (first->seconds > second->seconds);
}

static char *describe_origin(Origin origin) {
  if (!origin.file)
    return g_strdup("");
  g_autofree char *file = g_filename_display_basename(origin.file);
  return g_strchomp(g_strdup_printf("%s:%d %s", file, origin.line, origin.scope ? origin.scope : ""));
}

static json_t *describe_launch(const TimedLaunch *timed, double total) {
  const Launch *launch = timed->launch;
  double billions_per_second = (double)timed->repeats / timed->seconds / 1e9;
  g_autofree char *origin = describe_origin(launch->origin);
  return json_pack("{s:i, s:f, s:f, s:f, s:f, s:s, s:s}", "launch", timed->number, "ms", timed->seconds * 1e3,
                   "share", timed->seconds / total, "gflop_per_s",
                   (double)launch->flops * billions_per_second, "gb_per_s",
                   (double)launch->bytes * billions_per_second, "kernel",
                   timed->program->kernels.items[launch->kernel].name, "origin", origin);
}

json_t *profile_launches(Executable *executable, double seconds, GError **error) {
  g_autoptr(GArray) parts = executable_parts(executable);
  g_autoptr(GArray) launches = g_array_new(false, false, sizeof(TimedLaunch));
  for (guint i = 0; i < parts->len; i++)
    if (!time_launches(g_array_index(parts, ExecutablePart, i), launches, seconds / parts->len, error))
      return NULL;
  g_array_sort(launches, compare_dearest_first);
  const TimedLaunch *timed = (TimedLaunch *)launches->data;
  double total = 0;
  for (guint i = 0; i < launches->len; i++)
    total += timed[i].seconds;
  json_t *list = json_array();
  // Launches of the setup did not run.
  for (guint i = 0; i < launches->len && timed[i].seconds > 0; i++)
    json_array_append_new(list, describe_launch(&timed[i], total));
  return list;
}

static double number(const json_t *launch, const char *key) {
  return json_number_value(json_object_get(launch, key));
}

void print_profile(const json_t *launches, size_t count) {
  printf("\n%9s %7s %8s %7s  %s\n", "ms", "share", "GFLOP/s", "GB/s", "kernel and origin");
  double shown = 0;
  for (size_t i = 0; i < MIN(count, json_array_size(launches)); i++) {
    const json_t *launch = json_array_get(launches, i);
    shown += number(launch, "share");
    printf("%9.4f %6.1f%% %8.1f %7.1f  %s  %s\n", number(launch, "ms"), 100 * number(launch, "share"),
           number(launch, "gflop_per_s"), number(launch, "gb_per_s"),
           json_string_value(json_object_get(launch, "kernel")),
           json_string_value(json_object_get(launch, "origin")));
  }
  if (json_array_size(launches) > count)
    printf("%9s %6.1f%%  in %zu more launches, which --json lists\n", "", 100 * (1 - shown),
           json_array_size(launches) - count);
}
