#include "runtime/files/output.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/experiment.h"
#include "tools/viewer/viewer.h"

#include <stdio.h>

// After the syntax tree, in the order of DumpStage.
#define STAGES "syntax|graph|simplified|schedule|memory|kernels|source"
// In the order of DumpFormat, and then the viewer.
#define FORMATS "text|dot|json|html"
enum { STAGE_SYNTAX, FIRST_COMPILER_STAGE };
enum { FORMAT_HTML = FORMAT_JSON + 1 };

typedef struct {
  int stage, format, batch;
} DumpOptions;

static bool dump_syntax(const Settings *settings, DumpOptions options, GString *out, GError **error) {
  g_autoptr(Module) module = module_open(settings->operand, (const char **)settings->defines, error);
  return module && module_dump_syntax(module, options.format, out, error);
}

static bool dump_page(const Experiment *experiment, const Graph *graph, const CompileOptions *options,
                      DumpStage stage, GString *out, GError **error) {
  const Settings *settings = experiment->settings;
  Target target = options->target;
  g_autofree char *file = g_path_get_basename(settings->operand);
  g_autofree char *title = g_strjoin(": ", file, settings->graph, NULL);
  const char *precision = PRECISION_NAMES[target.precision];
  g_autofree char *device = target.dialect == DIALECT_CUDA
                                ? g_strdup_printf("CUDA, %s", precision)
                                : g_strdup_printf("CPU, %d thread%s, %s", target.workers,
                                                  target.workers == 1 ? "" : "s", precision);
  g_autoptr(GString) page =
      viewer_page(experiment->module, graph, options, (ViewerOptions){title, device, stage}, error);
  return page && g_string_append(out, page->str);
}

static bool dump_compilation(const Settings *settings, DumpOptions options, GString *out, GError **error) {
  g_autoptr(Experiment) experiment = experiment_open(settings, error);
  GraphChoice choice;
  if (!experiment ||
      (settings->output && !check_output_spares(experiment->dataset, settings->output, error)) ||
      !experiment_choose_graph(experiment, &choice, error))
    return false;
  g_autoptr(Graph) graph = experiment_graph(experiment, choice, options.batch, error);
  CompileOptions target;
  if (!graph || !settings_compile_options(settings, &target, error))
    return false;
  DumpStage stage = options.stage - FIRST_COMPILER_STAGE;
  return options.format == FORMAT_HTML ? dump_page(experiment, graph, &target, stage, out, error)
                                       : compile_dump(graph, &target, stage, options.format, out, error);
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
         parse_choice("--format", format, FORMATS, &options->format, error) &&
         (stage || options->format == FORMAT_HTML ||
          fail_usage(error, "`dump` needs --stage " STAGES ", or --format html")) &&
         parse_choice("--stage", stage, STAGES, &options->stage, error) &&
         (options->stage != STAGE_SYNTAX || options->format != FORMAT_HTML ||
          fail_usage(error, "the syntax tree can be dumped as text, dot or json")) &&
         (options->batch > 0 || fail_usage(error, "--batch must be at least 1"));
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  g_auto(Settings) settings = {0};
  DumpOptions options = {.stage = FIRST_COMPILER_STAGE, .format = FORMAT_TEXT, .batch = 1};
  if (!parse_options(&settings, &options, command, arguments, error) ||
      (settings.output && !settings_check_output(&settings, settings.output, NULL, error)))
    return false;
  g_autoptr(GString) out = g_string_new(NULL);
  if (!(options.stage == STAGE_SYNTAX ? dump_syntax : dump_compilation)(&settings, options, out, error))
    return false;
  g_string_append(out, g_str_has_suffix(out->str, "\n") ? "" : "\n");
  if (settings.output)
    return output_write(settings.output, out->str, out->len, error);
  fputs(out->str, stdout);
  return true;
}

const Command DUMP_COMMAND = {
    .name = "dump",
    .usage = "FILE.nsm (--stage STAGE | --format html)",
    .summary = "Print a stage of the compilation, from syntax to source, or a page that shows them",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_DEVICE | TAKES_THREADS | TAKES_TENSORS | TAKES_GRAPH |
             TAKES_SWITCHES | TAKES_OUTPUT,
    .run = run_command,
};
