#include "tools/nsmc/profile.h"

#include "compiler/print/dump_origin.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/roofline.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

typedef struct {
  const Program *program;
  const Launch *launch;
  int number;      // in its program, as `dump --stage kernels` counts
  int64_t repeats; // for the parts of the batch, and the trips of a loop
  double seconds;  // of one run, summed over workers
  int bands;       // calls in each repeat, which the launch's FLOPs and bytes already cover
  int64_t at_once; // parts that are under way together
} TimedLaunch;

// ---- Measuring

// Only the first launch of a chain says how many bands it has.
static int count_bands(const Phase *phase, int launch) {
  int first = launch;
  while (first > 0 && !phase->launches[first].bands)
    first--;
  return launch < first + phase->launches[first].chained ? MAX(phase->launches[first].bands, 1) : 1;
}

static bool time_launches(ExecutablePart part, GArray *launches, double seconds, GError **error) {
  const Program *program = executable_program(part.executable);
  g_autofree double *totals = g_new0(double, program_launch_count(program) + 1);
  int runs = 0;
  for (double end = seconds_now() + seconds; runs == 0 || seconds_now() < end; runs++)
    if (!executable_profile(part.executable, totals, error))
      return false;
  for (int p = 0, number = 0; p < program->phases.count; p++) {
    const Phase *phase = &program->phases.items[p];
    for (int i = 0; i < phase->launch_count; i++, number++) {
      TimedLaunch timed = {.program = program,
                           .launch = &phase->launches[i],
                           .number = number,
                           .repeats = phase->parts * part.times,
                           .seconds = totals[number] / runs * (double)part.times,
                           .bands = count_bands(phase, i),
                           .at_once = MIN(phase->parts, program->target.workers)};
      // Launches of the setup did not run.
      if (timed.seconds > 0)
        g_array_append_val(launches, timed);
    }
  }
  return true;
}

static int compare_dearest_first(const void *a, const void *b) {
  const TimedLaunch *first = a, *second = b;
  return (first->seconds < second->seconds) - (first->seconds > second->seconds);
}

// ---- Describing

static char *describe_origin(Origin origin) {
  if (!origin.file)
    return g_strdup("");
  g_autofree char *file = g_filename_display_basename(origin.file);
  return g_strchomp(g_strdup_printf("%s:%d %s", file, origin.line, origin.scope ? origin.scope : ""));
}

static json_t *describe_sources(const Launch *launch) {
  json_t *sources = json_array();
  for (int i = 0; i < launch->origins.count; i++)
    json_array_append_new(sources, json_from_origin(launch->origins.items[i]));
  return sources;
}

static json_t *describe_launch(const TimedLaunch *timed, const Roofs *roofs, double total) {
  const Launch *launch = timed->launch;
  int64_t flops = launch->flops * timed->repeats, bytes = launch->bytes * timed->repeats;
  // What a call touches may all be in a cache that is large enough for it.
  int64_t working_bytes = launch->bytes / timed->bands * timed->at_once;
  double computing = (double)flops / roofs->flops_per_second;
  double moving = (double)bytes / roofs_bandwidth(roofs, working_bytes);
  g_autofree char *origin = describe_origin(launch->origin);
  g_autofree char *passes = launch_passes(launch);
  // clang-format off
  return json_pack("{s:i, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:f, s:s, s:s, s:s, s:s, s:o}",
                   "launch", timed->number,
                   "ms", timed->seconds * 1e3,
                   "share", timed->seconds / total,
                   "gflop_per_s", (double)flops / timed->seconds / 1e9,
                   "gb_per_s", (double)bytes / timed->seconds / 1e9,
                   "calls", (json_int_t)timed->repeats * timed->bands,
                   "flops", (json_int_t)flops,
                   "bytes", (json_int_t)bytes,
                   "roofline", fmax(computing, moving) / timed->seconds,
                   "bound", computing > moving ? "flops" : "bytes",
                   "kernel", timed->program->kernels.items[launch->kernel].name,
                   "origin", origin,
                   "pass", passes,
                   "sources", describe_sources(launch));
  // clang-format on
}

static json_t *describe_roofs(const Roofs *roofs) {
  json_t *streams = json_array();
  for (const StreamRoof *stream = roofs->streams; stream < roofs->streams + roofs->stream_count; stream++)
    json_array_append_new(streams, json_pack("{s:I, s:f}", "working_bytes", (json_int_t)stream->working_bytes,
                                             "gb_per_s", stream->bytes_per_second / 1e9));
  return json_pack("{s:f, s:o}", "gflop_per_s", roofs->flops_per_second / 1e9, "streams", streams);
}

static double number(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static json_t *describe_step(const TimedLaunch *timed, guint count, const Roofs *roofs) {
  double total = 0, roofline = 0;
  for (guint i = 0; i < count; i++)
    total += timed[i].seconds;
  json_t *launches = json_array();
  for (guint i = 0; i < count; i++) {
    json_t *launch = describe_launch(&timed[i], roofs, total);
    roofline += number(launch, "share") * number(launch, "roofline");
    json_array_append_new(launches, launch);
  }
  return json_pack("{s:o, s:f, s:o}", "roofs", describe_roofs(roofs), "roofline", roofline, "profile",
                   launches);
}

json_t *profile_step(Engine *engine, Executable *executable, double seconds, GError **error) {
  g_autoptr(GArray) parts = executable_parts(executable);
  g_autoptr(GArray) launches = g_array_new(false, false, sizeof(TimedLaunch));
  for (guint i = 0; i < parts->len; i++)
    if (!time_launches(g_array_index(parts, ExecutablePart, i), launches, seconds / parts->len, error))
      return NULL;
  g_array_sort(launches, compare_dearest_first);
  Roofs roofs;
  if (!roofs_measure(engine, &roofs, error))
    return NULL;
  return describe_step((TimedLaunch *)launches->data, launches->len, &roofs);
}

// ---- Printing

static const char *text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static void print_roofs(const json_t *profile) {
  const json_t *roofs = json_object_get(profile, "roofs"), *streams = json_object_get(roofs, "streams");
  printf("\nRoofs: %.1f GFLOP/s; GB/s", number(roofs, "gflop_per_s"));
  for (size_t i = 0; i < json_array_size(streams); i++) {
    const json_t *stream = json_array_get(streams, i);
    printf("%s %.1f in %g MiB", i ? "," : "", number(stream, "gb_per_s"),
           number(stream, "working_bytes") / (1 << 20));
  }
  printf("\nThe launches reach %.0f%% of the roofline. Times are summed over threads.\n",
         100 * number(profile, "roofline"));
}

// A file's lines in their order, and each once.
static void append_lines(GString *out, const json_t *places, const char *file) {
  g_autofree char *name = g_filename_display_basename(file);
  g_string_append_printf(out, " %s", name);
  for (int last = 0, shown = 0;; shown++) {
    int next = INT_MAX;
    for (size_t i = 0; i < json_array_size(places); i++) {
      const json_t *place = json_array_get(places, i);
      if (g_strcmp0(text(place, "file"), file) == 0 && number(place, "line") > last)
        next = MIN(next, (int)number(place, "line"));
    }
    if (next == INT_MAX)
      return;
    g_string_append_printf(out, "%c%d", shown ? ',' : ':', next);
    last = next;
  }
}

// As in " nn.nsm:29,32 unet.nsm:14".
static void append_places(GString *out, const json_t *places) {
  g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
  for (size_t i = 0; i < json_array_size(places); i++) {
    const char *file = text(json_array_get(places, i), "file");
    if (file && g_hash_table_add(files, (char *)file))
      append_lines(out, places, file);
  }
}

static void print_sources(const json_t *sources) {
  g_autoptr(GString) out = g_string_new(NULL);
  const char *scope = text(json_array_get(sources, 0), "scope");
  if (scope && *scope)
    g_string_printf(out, " %s ", scope);
  append_places(out, sources);
  json_t *callers = json_array();
  for (size_t i = 0; i < json_array_size(sources); i++) {
    json_t *caller = json_object_get(json_array_get(sources, i), "caller");
    if (json_is_object(caller))
      json_array_append(callers, caller);
  }
  append_places(g_string_append(out, json_array_size(callers) ? " from" : ""), callers);
  json_decref(callers);
  printf(" %s\n", out->str);
}

void print_profile(const json_t *profile, size_t count) {
  const json_t *launches = json_object_get(profile, "profile");
  print_roofs(profile);
  printf("\n%9s %7s %8s %9s %7s %14s  %s\n", "ms", "share", "GFLOP/s", "MB", "GB/s", "of the roof",
         "kernel, pass, instance and lines");
  double shown = 0;
  for (size_t i = 0; i < MIN(count, json_array_size(launches)); i++) {
    const json_t *launch = json_array_get(launches, i);
    shown += number(launch, "share");
    printf("%9.4f %6.1f%% %8.1f %9.3f %7.1f %7.0f%% %s  %s  %-9s", number(launch, "ms"),
           100 * number(launch, "share"), number(launch, "gflop_per_s"), number(launch, "bytes") / 1e6,
           number(launch, "gb_per_s"), 100 * number(launch, "roofline"), text(launch, "bound"),
           text(launch, "kernel"), text(launch, "pass"));
    print_sources(json_object_get(launch, "sources"));
  }
  if (json_array_size(launches) > count)
    printf("%9s %6.1f%%  in %zu more launches, which --json lists\n", "", 100 * (1 - shown),
           json_array_size(launches) - count);
}
