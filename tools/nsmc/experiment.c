#include "tools/nsmc/experiment.h"

#include "runtime/data/file_series.h"
#include "runtime/data/reader.h"
#include "runtime/files/safetensors.h"
#include "tools/generators/generators.h"
#include "tools/nsmc/progress.h"

#include <string.h>

int generator_threads(const Settings *settings) {
  EngineOptions options = {.device = DEVICE_CPU, .threads = settings->engine.threads};
  return engine_compile_options(&options).target.workers;
}

// ---- Data

static Dataset *generate_declared(Experiment *experiment, DataExtent extent, GError **error) {
  g_auto(Progress) progress = {0};
  Generation generation = {.request = module_data(experiment->module),
                           .threads = generator_threads(experiment->settings),
                           .protocol = &experiment->protocol,
                           .report = progress_of_generation,
                           .context = &progress};
  return generate_cached(&generation, extent, error);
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
  } else if (experiment->data_path && !is_file_series(experiment->data_path) &&
             !g_file_test(experiment->data_path, G_FILE_TEST_EXISTS)) {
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
  if (header->values)
    return true;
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

static const char *const GRAPH_WORDS[] = {[GRAPH_TRAIN] = "train",
                                          [GRAPH_PREDICT] = "predict",
                                          [GRAPH_ENCODE] = "encode",
                                          [GRAPH_DECODE] = "decode",
                                          [GRAPH_FORWARD] = "forward"};

static GraphKind main_graph(const Experiment *experiment) {
  if (experiment->tensors || !experiment->dataset)
    return GRAPH_FORWARD;
  if (module_stage_count(experiment->module) > 0)
    return GRAPH_TRAIN;
  return module_dynamics(experiment->module) != DYNAMICS_NONE ? GRAPH_PREDICT : GRAPH_FORWARD;
}

bool experiment_choose_graph(const Experiment *experiment, GraphChoice *choice, GError **error) {
  const char *word = experiment->settings->graph;
  *choice = (GraphChoice){.kind = main_graph(experiment)};
  if (!word)
    return true;
  g_autoptr(GString) words = g_string_new(NULL);
  for (size_t kind = 0; kind < G_N_ELEMENTS(GRAPH_WORDS); kind++)
    g_string_append_printf(words, "%s%s", kind ? "|" : "", GRAPH_WORDS[kind]);
  for (int stage = 0; stage < module_stage_count(experiment->module); stage++)
    g_string_append_printf(words, "|%s", module_stage_name(experiment->module, stage));
  int number = 0, first_stage = G_N_ELEMENTS(GRAPH_WORDS);
  if (!parse_choice("--graph", word, words->str, &number, error))
    return false;
  *choice =
      number < first_stage ? (GraphChoice){.kind = number} : (GraphChoice){GRAPH_TRAIN, number - first_stage};
  return true;
}

bool experiment_require(const Experiment *experiment, GraphKind kind, GError **error) {
  const char *source = experiment->settings->operand;
  const Module *module = experiment->module;
  if (kind == GRAPH_PREDICT && module_dynamics(module) == DYNAMICS_NONE)
    return fail_with(error, "%s has no `predict`, `advance` or `predict_frames` declaration", source);
  if ((kind == GRAPH_TRAIN && module_stage_count(module) == 0) ||
      ((kind == GRAPH_ENCODE || kind == GRAPH_DECODE) && !module_declares(module, "encode")))
    return fail_with(error, "%s has no `%s` declaration", source, GRAPH_WORDS[kind]);
  return kind == GRAPH_FORWARD || experiment->dataset ||
         fail_with(error, "%s has no `data` declaration", source);
}

Graph *experiment_graph(const Experiment *experiment, GraphChoice choice, int64_t batch, GError **error) {
  if (choice.kind == GRAPH_FORWARD)
    return experiment_entry(experiment, ENTRY_OUTPUTS, error);
  Module *module = experiment->module;
  DataFacts facts;
  if (!experiment_require(experiment, choice.kind, error) ||
      !describe_use(module, experiment->dataset, &experiment->protocol, &facts, &(Split){0}, error))
    return NULL;
  if (choice.kind == GRAPH_TRAIN)
    return module_training_step(module, &facts, choice.stage, &(TrainingStage){0}, error);
  if (choice.kind == GRAPH_PREDICT)
    return module_prediction(module, &facts, batch, error);
  return (choice.kind == GRAPH_ENCODE ? module_encoding : module_decoding)(module, &facts, batch, error);
}

TrainingPlan *experiment_plan(const Experiment *experiment, GError **error) {
  return experiment_require(experiment, GRAPH_TRAIN, error)
             ? training_plan_create(experiment->module, experiment->dataset, &experiment->protocol, error)
             : NULL;
}

Rollout *experiment_test(const Experiment *experiment, const TrainingPlan *plan, GError **error) {
  RolloutRequest request = {.given = experiment->dataset,
                            .part = plan->split.test.trajectories ? plan->split.test : plan->split.training,
                            .history = experiment->protocol.history,
                            .cadence = plan->cadence,
                            .seed = experiment->settings->seed};
  g_autoptr(Rollout) test = rollout_create(experiment->module, &request, error);
  if (test && !plan->encoding &&
      (rollout_reads(test, DATA_ENCODED_MEAN) || rollout_reads(test, DATA_ENCODED_STD))) {
    fail_with(error,
              "%s: the prediction uses the statistics of the encoded data, but no stage uses that data",
              experiment->settings->operand);
    return NULL;
  }
  return g_steal_pointer(&test);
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
  const DataFacts *facts = experiment->dataset ? &experiment->dataset->facts : NULL;
  return module_entry(experiment->module, facts, inputs, count, mode, error);
}

int64_t count_parameters(const Graph *graph) {
  int64_t count = 0;
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].role == ROLE_PARAMETER)
      count += shape_count(graph->variables.items[i].shape);
  return count;
}
