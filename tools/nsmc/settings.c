#include "tools/nsmc/settings.h"

#include "runtime/data/file_series.h"
#include "runtime/files/model_file.h"
#include "runtime/files/output.h"
#include "tools/nsmc/progress.h"

#include <string.h>

#define DEVICES "auto|cpu|cuda"
#define PRECISIONS "f32|tf32|bf16"
#define SWITCHES "inlining|merging|partitioning|chaining|regrouping|winograd|recomputing"
enum { MAX_THREADS = 4096 };

bool fail_usage(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments));
  va_end(arguments);
  return false;
}

bool parse_choice(const char *option, const char *word, const char *choices, int *choice, GError **error) {
  if (!word)
    return true;
  g_auto(GStrv) words = g_strsplit(choices, "|", -1);
  for (int i = 0; words[i]; i++)
    if (strcmp(words[i], word) == 0) {
      *choice = i;
      return true;
    }
  return fail_usage(error, "%s takes %s, not \"%s\"", option, choices, word);
}

// ---- Callbacks, whose context is the settings

static gboolean parse_device(const char *option, const char *word, void *context, GError **error) {
  int device = DEVICE_AUTO;
  bool known = parse_choice(option, word, DEVICES, &device, error);
  ((Settings *)context)->engine.device = device;
  return known;
}

static gboolean parse_precision(const char *option, const char *word, void *context, GError **error) {
  int precision = PRECISION_F32;
  bool known = parse_choice(option, word, PRECISIONS, &precision, error);
  ((Settings *)context)->engine.precision = precision;
  return known;
}

static gboolean parse_switches(const char *option, const char *list, void *context, GError **error) {
  g_auto(GStrv) words = g_strsplit(list, ",", -1);
  for (char **word = words; *word; word++) {
    int bit = 0;
    if (!parse_choice(option, *word, SWITCHES, &bit, error))
      return false;
    ((Settings *)context)->engine.switched_off |= 1 << bit;
  }
  return true;
}

static gboolean parse_no_fuse(G_GNUC_UNUSED const char *option, G_GNUC_UNUSED const char *nothing,
                              void *context, G_GNUC_UNUSED GError **error) {
  ((Settings *)context)->engine.switched_off |= SWITCH_OFF_FUSION;
  return true;
}

// ---- Parsing

// All text is G_OPTION_ARG_FILENAME, the one kind that GLib does not convert from the locale's encoding.
static void add_shared_options(GOptionGroup *group, SharedOptions takes, Settings *settings) {
  const GOptionArg text = G_OPTION_ARG_FILENAME, callback = G_OPTION_ARG_CALLBACK;
  const SharedOptions layout = TAKES_DATA | TAKES_LAYOUT;
  // clang-format off
  const struct {
    SharedOptions kind;
    GOptionEntry entry;
  } options[] = {
    {TAKES_OUTPUT, {"output", 'o', 0, text, &settings->output, "Where the result goes", "PATH"}},
    {TAKES_FORCE, {"force", 0, 0, G_OPTION_ARG_NONE, &settings->force,
                   "Replace the results of an earlier run", NULL}},
    {TAKES_TRAINING, {"resume", 0, 0, G_OPTION_ARG_NONE, &settings->resume,
                      "Go on from the checkpoint in the folder of -o, if it has one", NULL}},
    {TAKES_TRAINING, {"checkpoint-every", 0, 0, G_OPTION_ARG_INT, &settings->checkpoint_steps,
                      "Write a checkpoint after every so many steps", "STEPS"}},
    {TAKES_TRAINING, {"checkpoint-minutes", 0, 0, G_OPTION_ARG_DOUBLE, &settings->checkpoint_minutes,
                      "And at least so often; default: 5", "M"}},
    {TAKES_TRAINING, {"minutes", 0, 0, G_OPTION_ARG_DOUBLE, &settings->minutes,
                      "Train for so long, in place of the declared steps", "M"}},
    {TAKES_TRAINING, {"from", 0, 0, text, &settings->from,
                      "Begin with the weights of a model, or of PyTorch's in safetensors", "FILE"}},
    {TAKES_TRAINING, {"rank-timeout", 0, 0, G_OPTION_ARG_DOUBLE, &settings->rank_timeout,
                      "Under mpirun, end after so long without progress; default: 30", "MINUTES"}},
    {TAKES_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &settings->json, "Print the result as JSON", NULL}},
    {TAKES_DEFINES, {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &settings->defines,
                     "Set a constant to a number, a word or a list: 1,2,4", "NAME=VALUE"}},
    {TAKES_TENSORS, {"tensors", 0, 0, text, &settings->tensors,
                     "A safetensors file with the entry point's input.*", "FILE"}},
    {TAKES_GRAPH, {"graph", 0, 0, text, &settings->graph,
                   "train, a stage's name, predict, encode, decode or forward", "NAME"}},
    {TAKES_DATA, {"data", 0, 0, text, &settings->data, "A file of trajectories, a folder, or run_*.h5", "PATH"}},
    {layout, {"fields", 0, 0, text, &settings->fields, "Its data sets that hold the fields", "U,V"}},
    {layout, {"field", 0, G_OPTION_FLAG_HIDDEN, text, &settings->fields, "", NULL}},
    {layout, {"axes", 0, 0, text, &settings->axes, "Their order of n, t, x, y, z, p and c", "n,t,x"}},
    {layout, {"time", 0, 0, text, &settings->time, "Its data set of times, or none", "T"}},
    {layout, {"coordinates", 0, 0, text, &settings->coordinates,
                  "Its data sets of coordinates, or none", "X,Y"}},
    {layout, {"parameters", 0, 0, text, &settings->parameters,
                  "Its data sets of numbers for each trajectory, or none", "A,B"}},
    {layout, {"statics", 0, 0, text, &settings->statics, "Its fields without time, or none", "A,B"}},
    {layout, {"initial", 0, 0, text, &settings->initial, "The frame before each field's first, or none", "A"}},
    {TAKES_DEVICE, {"device", 0, G_OPTION_FLAG_FILENAME, callback, parse_device, "Default: auto", DEVICES}},
    {TAKES_DEVICE, {"precision", 0, G_OPTION_FLAG_FILENAME, callback, parse_precision,
                    "Of the operands of products; default: f32", PRECISIONS}},
    {TAKES_THREADS, {"threads", 0, 0, G_OPTION_ARG_INT, &settings->engine.threads,
                     "Default: all that this process may use", "N"}},
    {TAKES_SEED, {"seed", 0, 0, G_OPTION_ARG_INT, &settings->seed, "Default: 0", "N"}},
    {TAKES_SWITCHES, {"no-fuse", 0, G_OPTION_FLAG_NO_ARG, callback, parse_no_fuse,
                      "Switch all fusion off", NULL}},
    {TAKES_SWITCHES, {"switch-off", 0, G_OPTION_FLAG_FILENAME, callback, parse_switches,
                      "Switch off some of " SWITCHES, "LIST"}},
  };
  // clang-format on
  for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
    if (takes & options[i].kind)
      g_option_group_add_entries(group, (GOptionEntry[]){options[i].entry, {0}});
}

static bool check_values(const Settings *settings, GError **error) {
  if (settings->seed < 0 || settings->seed >= CLOCK_LIMIT)
    return fail_usage(error, "--seed must be from 0 to %d", CLOCK_LIMIT - 1);
  if (settings->engine.threads < 0 || settings->engine.threads > MAX_THREADS)
    return fail_usage(error, "--threads must be from 1 to %d, or 0 for all", MAX_THREADS);
  if (settings->output && !*settings->output)
    return fail_usage(error, "-o must not be empty");
  if (settings->resume && (!settings->output || settings->force))
    return fail_usage(error, "--resume needs the run's folder after -o, and does not go with --force");
  const double spans[] = {settings->checkpoint_steps, settings->checkpoint_minutes, settings->minutes,
                          settings->rank_timeout};
  for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
    if (!(spans[i] >= 0 && spans[i] <= INT_MAX))
      return fail_usage(
          error,
          "--checkpoint-every, --checkpoint-minutes, --minutes and --rank-timeout must be from 0 to %d",
          INT_MAX);
  for (char **define = settings->defines; define && *define; define++)
    if (**define == '=' || !strchr(*define, '=') || !g_utf8_validate(*define, -1, NULL))
      return fail_usage(error, "-D takes NAME=VALUE in UTF-8, not \"%s\"", *define);
  const char *names[] = {settings->fields,     settings->time,    settings->coordinates,
                         settings->parameters, settings->statics, settings->initial};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (names[i] && !g_utf8_validate(names[i], -1, NULL))
      return fail_usage(error, "the names of data sets must be UTF-8");
  return true;
}

bool settings_parse(Settings *settings, const Command *command, const GOptionEntry *own, char **arguments,
                    GError **error) {
  g_autofree char *program = g_strconcat("nsmc ", command->name, NULL);
  g_set_prgname(program);
  g_autoptr(GOptionContext) context = g_option_context_new(command->usage);
  g_option_context_set_summary(context, command->summary);
  GOptionGroup *group = g_option_group_new(command->name, "", "", settings, NULL);
  g_option_context_set_main_group(context, group);

  g_auto(GStrv) operands = NULL;
  const GOptionEntry rest[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, "", NULL},
                               {0}};
  g_option_group_add_entries(group, rest);
  if (own)
    g_option_group_add_entries(group, own);
  add_shared_options(group, command->takes, settings);

  g_auto(GStrv) words = g_strdupv(arguments);
  if (!g_option_context_parse_strv(context, &words, error))
    return false;
  guint count = operands ? g_strv_length(operands) : 0;
  if (command->takes & TAKES_OPERANDS ? count == 0 : count != (command->usage != NULL))
    return fail_usage(error, "usage: %s %s", program, command->usage ? command->usage : "[OPTION...]");
  settings->operand = operands ? g_strdup(operands[0]) : NULL;
  settings->operands = g_steal_pointer(&operands);
  return check_values(settings, error);
}

void settings_clear(Settings *settings) {
  char *texts[] = {settings->operand,    settings->output,  settings->data,    settings->tensors,
                   settings->fields,     settings->axes,    settings->time,    settings->coordinates,
                   settings->parameters, settings->statics, settings->initial, settings->graph,
                   settings->from};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    g_free(texts[i]);
  g_strfreev(settings->operands);
  g_strfreev(settings->defines);
}

// ---- Uses

bool settings_compile_options(const Settings *settings, CompileOptions *options, GError **error) {
  EngineOptions engine = settings->engine;
  if (engine.device == DEVICE_AUTO)
    engine.device = DEVICE_CPU;
  if (!engine_check_options(&engine, error))
    return false;
  *options = engine_compile_options(&engine);
  return true;
}

static void override_name(char **name, const char *given, const char *none) {
  if (!given)
    return;
  g_free(*name);
  *name = g_strdup(strcmp(given, "none") == 0 ? none : given);
}

static void override_names(GStrv *names, const char *given) {
  if (!given)
    return;
  g_strfreev(*names);
  *names = split_names(strcmp(given, "none") == 0 ? "" : given);
}

void settings_override_layout(const Settings *settings, Layout *layout) {
  override_names(&layout->fields, settings->fields);
  override_name(&layout->axes, settings->axes, NULL);
  override_name(&layout->time, settings->time, "");
  override_names(&layout->coordinates, settings->coordinates);
  override_names(&layout->parameters, settings->parameters);
  override_names(&layout->statics, settings->statics);
  override_names(&layout->initial, settings->initial);
}

bool settings_check_output(const Settings *settings, const char *path, const char *other_input,
                           GError **error) {
  g_autofree char *from = settings->from ? model_file_in(settings->from) : NULL;
  const char *inputs[] = {settings->operand, settings->data, settings->tensors, from, other_input};
  return output_check(path, inputs, G_N_ELEMENTS(inputs), error);
}

bool check_output_spares(const Dataset *dataset, const char *path, GError **error) {
  const GPtrArray *files = dataset && dataset->provenance ? dataset->provenance->files : NULL;
  if (files && !output_check(path, (const char *const *)files->pdata, (int)files->len, error))
    return false;
  if (files && would_join_series(path, dataset->name))
    warn_user("the output %s will be read as data along with the other files of %s; move it before they are "
              "read again",
              path, dataset->name);
  return true;
}
