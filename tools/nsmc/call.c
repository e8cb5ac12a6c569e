#include "runtime/files/safetensors.h"
#include "tools/nsmc/commands.h"
#include "tools/nsmc/experiment.h"
#include "tools/nsmc/progress.h"

typedef struct {
  gboolean gradients, initialize;
} CallOptions;

static bool check_parameters(const TensorSet *given, const Graph *graph, CallOptions options,
                             GError **error) {
  bool none = tensors_count(given, PARAMETER_PREFIX) == 0;
  if (none && options.initialize)
    return true;
  if (none && count_parameters(graph) > 0)
    return fail_with(error, "there are no param.* tensors; --init would give the model its initial weights");
  return tensors_check_complete(given, PARAMETER_PREFIX, graph, error) &&
         tensors_check_used(given, PARAMETER_PREFIX, graph, error);
}

static bool check_given(const Experiment *experiment, const Graph *graph, CallOptions options,
                        GError **error) {
  if (check_parameters(experiment->tensors, graph, options, error) &&
      tensors_check_complete(experiment->tensors, DATA_PREFIX, graph, error))
    return true;
  g_prefix_error(error, "%s: ", experiment->settings->tensors);
  return false;
}

static bool run_once(Engine *engine, const Graph *graph, const TensorSet *given, GError **error) {
  if (!tensors_send(given, PARAMETER_PREFIX, engine, error) ||
      !tensors_send(given, DATA_PREFIX, engine, error) || !tensors_send(given, INPUT_PREFIX, engine, error) ||
      !engine_initialize(engine, graph, error))
    return false;
  g_autoptr(Executable) executable = executable_create(engine, graph, error);
  return executable && executable_run(executable, error);
}

// Weights that were made here are written too, since the results mean little without them.
static bool write_results(Engine *engine, const TensorSet *given, const char *path, GError **error) {
  g_autoptr(TensorSet) results = tensors_create();
  return tensors_fetch(results, OUTPUT_PREFIX, engine, error) &&
         tensors_fetch(results, GRADIENT_PREFIX, engine, error) &&
         (tensors_count(given, PARAMETER_PREFIX) > 0 ||
          tensors_fetch(results, PARAMETER_PREFIX, engine, error)) &&
         safetensors_write(results, path, error);
}

static bool call(const Settings *settings, CallOptions options, GError **error) {
  g_autoptr(Experiment) experiment = experiment_open(settings, error);
  if (!experiment || !settings_check_output(settings, settings->output, experiment->data_path, error))
    return false;
  g_autoptr(Graph) graph =
      experiment_entry(experiment, options.gradients ? ENTRY_OUTPUTS_AND_GRADIENTS : ENTRY_OUTPUTS, error);
  if (!graph || !check_given(experiment, graph, options, error))
    return false;
  g_auto(Progress) progress = {0};
  g_autoptr(Engine) engine = open_engine(settings, &progress, error);
  return engine && engine_check_room(engine, graph, error) &&
         run_once(engine, graph, experiment->tensors, error) &&
         write_results(engine, experiment->tensors, settings->output, error);
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  CallOptions options = {0};
  const GOptionEntry own[] = {
      {"grad", 0, 0, G_OPTION_ARG_NONE, &options.gradients, "Also write the grad.* of output.loss", NULL},
      {"init", 0, 0, G_OPTION_ARG_NONE, &options.initialize, "Make the weights if there is no param.*", NULL},
      {0}};
  g_auto(Settings) settings = {0};
  if (!settings_parse(&settings, command, own, arguments, error))
    return false;
  if (!settings.tensors || !settings.output)
    return fail_usage(error, "`call` needs --tensors and -o");
  return call(&settings, options, error);
}

const Command CALL_COMMAND = {
    .name = "call",
    .usage = "FILE.nsm --tensors IN.safetensors -o OUT.safetensors",
    .summary = "Run the entry point once, on given weights and inputs",
    .takes = TAKES_DEFINES | TAKES_DATA | TAKES_ENGINE | TAKES_OUTPUT | TAKES_TENSORS | TAKES_SWITCHES,
    .run = run_command,
};
