#include "tools/nsmc/experiment.h"

#include "runtime/data/reader.h"
#include "runtime/files/safetensors.h"
#include "tools/generators/generators.h"

#include <string.h>

int generator_threads(const Settings *settings) {
  EngineOptions options = {.device = DEVICE_CPU, .threads = settings->engine.threads};
  return engine_compile_options(&options).target.workers;
}

// ---- Data

static Dataset *generate_declared(Experiment *experiment, DataExtent extent, GError **error) {
  Generation generation = {.request = module_data(experiment->module),
                           .extent = extent,
                           .threads = generator_threads(experiment->settings),
                           .protocol = &experiment->protocol};
  return generate(&generation, error);
}

static char *beside(const char *source, const char *path) {
  g_autofree char *folder = g_path_get_dirname(source);
  return g_path_is_absolute(path) || strcmp(folder, ".") == 0 ? g_strdup(path)
                                                              : g_build_filename(folder, path, NULL);
}

static bool read_file_request(Experiment *experiment, const Request *request, GError **error) {
  g_autofree char *path = NULL;
  const Option options[] = {{"path", &OPTION_TEXT, &path},
                            LAYOUT_OPTIONS(&experiment->layout),
                            PROTOCOL_OPTIONS(&experiment->protocol),
                            {0}};
  if (!request_read(request, options, error))
    return false;
  if (path)
    experiment->data_path = beside(experiment->settings->operand, path);
  return path || experiment->settings->data ||
         request_fail(request, error, "`file` needs a path, here or from --data");
}

static bool read_declaration(Experiment *experiment, const Request *request, GError **error) {
  if (strcmp(request->function, "file") == 0)
    return read_file_request(experiment, request, error);
  if (strcmp(request->function, "generate") != 0)
    return request_fail(request, error, "data comes from `file` or `generate`, not `%s`", request->function);
  // Even if --data replaces the generator, its protocol holds.
  g_autoptr(Dataset) header = generate_declared(experiment, DATA_HEADER, error);
  return header;
}

static Dataset *get_data(Experiment *experiment, DataExtent extent, GError **error) {
  return experiment->data_path ? dataset_read(experiment->data_path, &experiment->layout, extent, error)
                               : generate_declared(experiment, extent, error);
}

static bool open_data(Experiment *experiment, GError **error) {
  const Settings *settings = experiment->settings;
  const Request *request = module_data(experiment->module);
  if (request && !read_declaration(experiment, request, error))
    return false;
  if (!experiment->data_path && !settings->data &&
      (settings->fields || settings->axes || settings->time || settings->coordinates))
    return fail_usage(error,
                      "--fields, --axes, --time and --coordinates describe a data file, but there is none");
  if (!request)
    return !settings->data ||
           fail_with(error, "%s declares no `data` for --data to replace", settings->operand);

  if (settings->data) {
    g_free(experiment->data_path);
    experiment->data_path = g_strdup(settings->data);
  } else if (experiment->data_path && !g_file_test(experiment->data_path, G_FILE_TEST_EXISTS)) {
    return request_fail(request, error,
                        "the data file %s does not exist, and the model's shapes come from it; "
                        "correct the path, or give --data FILE",
                        experiment->data_path);
  }
  settings_override_layout(settings, &experiment->layout);
  experiment->dataset = get_data(experiment, DATA_HEADER, error);
  return experiment->dataset;
}

bool experiment_load(Experiment *experiment, GError **error) {
  Dataset *header = experiment->dataset;
  g_autoptr(Dataset) whole = get_data(experiment, DATA_VALUES, error);
  if (!whole)
    return false;
  if (whole->frames != header->frames || !shape_equal(batch_shape(whole->facts, whole->trajectories),
                                                      batch_shape(header->facts, header->trajectories)))
    return fail_with(error, "%s changed while it was read", header->name);
  Dataset loaded = *whole;
  *whole = *header;
  *header = loaded;
  return true;
}

// ---- The whole

Experiment *experiment_open(const Settings *settings, GError **error) {
  g_autoptr(Experiment) experiment = g_new(Experiment, 1);
  *experiment =
      (Experiment){.settings = settings,
                   .module = module_open(settings->operand, (const char **)settings->defines, error),
                   .layout = layout_plain(),
                   .protocol = DEFAULT_PROTOCOL};
  if (!experiment->module || !open_data(experiment, error))
    return NULL;
  if (settings->tensors && !(experiment->tensors = safetensors_read(settings->tensors, error)))
    return NULL;
  return g_steal_pointer(&experiment);
}

void experiment_destroy(Experiment *experiment) {
  g_clear_pointer(&experiment->module, module_destroy);
  g_clear_pointer(&experiment->tensors, tensors_destroy);
  g_clear_pointer(&experiment->dataset, dataset_destroy);
  g_free(experiment->data_path);
  layout_clear(&experiment->layout);
  g_free(experiment);
}

// ---- Graphs

static const DataFacts *facts_of(const Experiment *experiment) {
  return experiment->dataset ? &experiment->dataset->facts : NULL;
}

GraphKind experiment_main_graph(const Experiment *experiment) {
  if (experiment->tensors || !experiment->dataset)
    return GRAPH_FORWARD;
  if (module_stage_count(experiment->module) > 0)
    return GRAPH_TRAIN;
  return module_has_prediction(experiment->module) ? GRAPH_PREDICT : GRAPH_FORWARD;
}

bool experiment_require(const Experiment *experiment, GraphKind kind, GError **error) {
  const char *source = experiment->settings->operand;
  if (kind == GRAPH_TRAIN && module_stage_count(experiment->module) == 0)
    return fail_with(error, "%s has no `train` declaration", source);
  if (kind == GRAPH_PREDICT && !module_has_prediction(experiment->module))
    return fail_with(error, "%s has no `predict` declaration", source);
  return kind == GRAPH_FORWARD || experiment->dataset ||
         fail_with(error, "%s has no `data` declaration", source);
}

Graph *experiment_graph(const Experiment *experiment, GraphKind kind, int64_t batch, GError **error) {
  if (!experiment_require(experiment, kind, error))
    return NULL;
  if (kind == GRAPH_TRAIN)
    return module_training_step(experiment->module, facts_of(experiment), 0, &(TrainingStage){0}, error);
  if (kind == GRAPH_PREDICT)
    return module_prediction(experiment->module, facts_of(experiment), batch, error);
  return experiment_entry(experiment, ENTRY_OUTPUTS, error);
}

Graph *experiment_entry(const Experiment *experiment, EntryMode mode, GError **error) {
  const TensorSet *set = experiment->tensors;
  g_autofree EntryInput *inputs = set ? g_new0(EntryInput, set->tensors.count + 1) : NULL;
  int count = 0;
  for (int i = 0; set && i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    if (g_str_has_prefix(tensor->name, INPUT_PREFIX))
      inputs[count++] = (EntryInput){.name = tensor->name + strlen(INPUT_PREFIX), .shape = tensor->shape};
  }
  return module_entry(experiment->module, facts_of(experiment), inputs, count, mode, error);
}

int64_t count_parameters(const Graph *graph) {
  int64_t count = 0;
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].role == ROLE_PARAMETER)
      count += shape_count(graph->variables.items[i].shape);
  return count;
}
