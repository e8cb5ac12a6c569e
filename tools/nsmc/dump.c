#include "tools/nsmc/commands.h"
#include "tools/nsmc/experiment.h"

#include <stdio.h>

// After the syntax tree, in the order of DumpStage.
#define STAGES "syntax|graph|simplified|schedule|memory|kernels|source"
#define FORMATS "text|dot|json"
enum { STAGE_SYNTAX, FIRST_COMPILER_STAGE };

typedef struct {
  int stage, format, batch;
} DumpOptions;

static bool dump_syntax(const Settings *settings, DumpOptions options, GString *out, GError **error) {
  g_autoptr(Module) module = module_open(settings->operand, (const char **)settings->defines, error);
  return module && module_dump_syntax(module, options.format, out, error);
}

static bool dump_compilation(const Settings *settings, DumpOptions options, GString *out, GError **error) {
  g_autoptr(Experiment) experiment = experiment_open(settings, error);
  GraphChoice choice;
  if (!experiment || !experiment_choose_graph(experiment, &choice, error))
    return false;
  g_autoptr(Graph) graph = experiment_graph(experiment, choice, options.batch, error);
  CompileOptions target;
  return graph && settings_compile_options(settings, &target, error) &&
         compile_dump(graph, &target, options.stage - FIRST_COMPILER_STAGE, options.format, out, error);
}

static bool parse_options(Settings *settings, DumpOptions *options, const Command *command, char **arguments,
                          GError **error) {
  g_autofree char *stage = NULL, *format = NULL;
  const GOptionEntry own[] = {
      {"stage", 0, 0, G_OPTION_ARG_FILENAME, &stage, STAGES, "STAGE"},
      {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "Default: text", FORMATS},
      {"batch", 0, 0, G_OPTION_ARG_INT, &options->batch, "Of the prediction; default: 1", "N"},
      {0}};
  return settings_parse(settings, command, own, arguments, error) &&
         (stage || fail_usage(error, "`dump` needs --stage " STAGES)) &&
         parse_choice("--stage", stage, STAGES, &options->stage, error) &&
         parse_choice("--format", format, FORMATS, &options->format, error) &&

         (options->batch > 0 || fail_usage(error, "--batch must be at least 1"));
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  DumpOptions options = {.format = FORMAT_TEXT, .batch = 1};
  if (!parse_options(&settings, &options, command, arguments, error))
    return false;
  g_autoptr(GString) out = g_string_new(NULL);
  if (!(options.stage == STAGE_SYNTAX ? dump_syntax : dump_compilation)(&settings, options, out, error))
    return false;
  printf("%s%s", out->str, g_str_has_suffix(out->str, "\n") ? "" : "\n");
  return true;
}

const Command DUMP_COMMAND = {
    .name = "dump",
    .usage = "FILE.nsm --stage STAGE",
    .summary = "Print a stage of the compilation, from syntax to source",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_DEVICE | TAKES_THREADS | TAKES_TENSORS | TAKES_GRAPH |
             TAKES_SWITCHES,
    .run = run_command,
};
