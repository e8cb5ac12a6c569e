#include "runtime/files/json.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/profile.h"
#include "tools/nsmc/progress.h"
#include "tools/nsmc/report.h"
#include "tools/nsmc/workload.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// The median is over rounds of many steps, since one step may be shorter than the clock can tell.
enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 15, PROFILE_ROWS = 30, MEBIBYTE = 1 << 20 };
static const double CLOCK_TICK = 1e-6;

typedef struct {
  double seconds;
  int batch;
  gboolean profile;
  double process_start;
} BenchOptions;

typedef struct {
  double first_step_s, ms_per_step, peak_mib;
  int64_t steps;
} Timing;

// ---- Measuring

static int compare_doubles(const void *a, const void *b) {
  double first = *(const double *)a, second = *(const double *)b;
  return (first > second) - (first < second);
}

static bool time_round(Workload *workload, int64_t steps, double *mean, GError **error) {
  double start = seconds_now();
  bool ran = workload_run(workload, steps, error);
  *mean = fmax(seconds_now() - start, CLOCK_TICK) / (double)steps;
  return ran;
}

// A GPU is behind the host, so the clock cannot end a round: the pace of the last one sets its length.
static bool time_steps(Workload *workload, double seconds, Timing *timing, GError **error) {
  double means[MOST_ROUNDS], pace;
  if (!time_round(workload, 1, &pace, error))
    return false;
  int rounds = (int)fmin(fmax(ceil(seconds / pace), LEAST_ROUNDS), MOST_ROUNDS);
  for (int round = 0; round < rounds; round++) {
    int64_t steps = (int64_t)(seconds / rounds / pace) + 1;
    if (!time_round(workload, steps, &pace, error))
      return false;
    means[round] = pace;
    timing->steps += steps;
  }
  qsort(means, rounds, sizeof *means, compare_doubles);
  timing->ms_per_step = (means[(rounds - 1) / 2] + means[rounds / 2]) / 2 * 1e3;
  return true;
}

static ProgramCost step_cost(Executable *executable) {
  g_autoptr(GArray) parts = executable_parts(executable);
  ProgramCost cost = {0};
  for (guint i = 0; i < parts->len; i++) {
    ExecutablePart part = g_array_index(parts, ExecutablePart, i);
    cost_add(&cost, program_cost(executable_program(part.executable)), part.times);
  }
  return cost;
}

static double device_mib(const Program *program) {
  int64_t floats = program->arena_floats;
  for (int i = 0; i < program->variables.count; i++)
    floats += shape_count(program->variables.items[i].shape);
  return (double)floats * sizeof(float) / MEBIBYTE;
}

// Not from getrusage, whose peak includes that of the process that started this one.
static bool read_resident_peak(double *mib, GError **error) {
  g_autofree char *status = NULL;
  if (!g_file_get_contents("/proc/self/status", &status, NULL, error))
    return false;
  const char *line = strstr(status, "VmHWM:");
  if (!line)
    return fail_with(error, "/proc/self/status does not give the peak of memory");
  *mib = g_ascii_strtod(line + strlen("VmHWM:"), NULL) * 1024 / MEBIBYTE;
  return true;
}

static bool measure(Workload *workload, const BenchOptions *options, Timing *timing, GError **error) {
  if (!workload_run(workload, 1, error))
    return false;
  *timing = (Timing){.first_step_s = seconds_now() - options->process_start};
  if (!time_steps(workload, options->seconds, timing, error))
    return false;
  const Program *program = executable_program(workload->executable);
  if (program->target.dialect == DIALECT_C)
    return read_resident_peak(&timing->peak_mib, error);
  timing->peak_mib = device_mib(program);
  return true;
}

// ---- Reporting

static json_t *describe_inputs(const Graph *graph) {
  json_t *inputs = json_object();
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->role == ROLE_INPUT && g_str_has_prefix(variable->name, INPUT_PREFIX))
      json_object_set_new(inputs, variable->name + strlen(INPUT_PREFIX), shape_to_json(variable->shape));
  }
  return inputs;
}

// NULL unless there are batches.
static const char *describe_feeding(const Workload *workload) {
  if (!workload->trainer)
    return NULL;
  return trainer_gathers_on_device(workload->trainer) ? "device" : "host";
}

static json_t *describe(const Workload *workload, Timing timing) {
  ProgramCost cost = step_cost(workload->executable);
  // clang-format off
  return json_pack("{s:s, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:s*, s:o}",
                   "device", engine_describe(workload->engine),
                   "ms_per_step", timing.ms_per_step,
                   "gflop_per_s", (double)cost.flops / timing.ms_per_step / 1e6,
                   "first_step_s", timing.first_step_s,
                   "peak_mib", timing.peak_mib,
                   "steps", (json_int_t)timing.steps,
                   "parameters", (json_int_t)count_parameters(workload->graph),
                   "kernels", (json_int_t)cost.launches,
                   "gathered_on", describe_feeding(workload),
                   "inputs", describe_inputs(workload->graph));
  // clang-format on
}

static void print_figures(json_t *figures) {
  const char *key;
  const json_t *value;
  json_object_foreach(figures, key, value) {
    g_autoptr(GString) text = json_to_text(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
    printf("%-13s %s\n", key, json_is_string(value) ? json_string_value(value) : text->str);
  }
}

static bool report(const Workload *workload, Timing timing, const Settings *settings,
                   const BenchOptions *options, GError **error) {
  g_autoptr(JsonValue) figures = describe(workload, timing);
  g_autoptr(JsonValue) profile = NULL;
  if (options->profile &&
      !(profile = profile_step(workload->engine, workload->executable, options->seconds, error)))
    return false;
  if (settings->json) {
    if (profile)
      json_object_update(figures, profile);
    print_json(figures);
    return true;
  }
  print_figures(figures);
  if (profile)
    print_profile(profile, PROFILE_ROWS);
  return true;
}

static bool bench(const Settings *settings, const BenchOptions *options, GError **error) {
  g_autoptr(Experiment) experiment = experiment_open(settings, error);
  GraphChoice choice;
  if (!experiment || !experiment_choose_graph(experiment, &choice, error))
    return false;
  if (options->batch && (choice.kind == GRAPH_TRAIN || choice.kind == GRAPH_FORWARD))
    return fail_usage(error, "--batch is for timing a prediction, and this file sets its own batch");
  g_auto(Progress) progress = {0};
  g_autoptr(Engine) engine = open_engine(settings, &progress, error);
  if (!engine)
    return false;
  g_autoptr(Workload) workload = workload_create(experiment, choice, engine, MAX(options->batch, 1), error);
  Timing timing;
  return workload && measure(workload, options, &timing, error) &&
         report(workload, timing, settings, options, error);
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  // So far the process has only been loaded, for which its processor time is a finer measure than the
  // starting time that the kernel keeps.
  BenchOptions options = {.seconds = 3, .process_start = seconds_now() - (double)clock() / CLOCKS_PER_SEC};
  const GOptionEntry own[] = {
      {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &options.seconds, "How long to measure; default: 3", "S"},
      {"batch", 0, 0, G_OPTION_ARG_INT, &options.batch, "Of a prediction; default: 1", "N"},
      {"profile", 0, 0, G_OPTION_ARG_NONE, &options.profile, "Also list the dearest launches", NULL},
      {0}};
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, own, arguments, error))
    return false;
  if (!(options.seconds > 0 && options.seconds <= 86400) || options.batch < 0)
    return fail_usage(error, "--seconds and --batch must be above 0, and --seconds at most a day");
  return bench(&settings, &options, error);
}

const Command BENCH_COMMAND = {
    .name = "bench",
    .usage = "FILE.nsm",
    .summary = "Time the training step, or else the prediction",
    .takes =
        TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_TENSORS | TAKES_GRAPH | TAKES_SWITCHES | TAKES_JSON,
    .run = run_command,
};
