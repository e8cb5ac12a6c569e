#include "tools/nsmc/advice.h"

#include "runtime/files/json.h"

#include <inttypes.h>

// The rest is for what a program's plan leaves out: code, workspaces and batches on their way.
static const double USABLE_SHARE = 0.9;

static bool fits(const Engine *engine, const Graph *graph) {
  g_autoptr(Program) program = compile(graph, engine_compilation(engine));
  return (double)engine_needed_bytes(engine, program) <= USABLE_SHARE * (double)engine_free_bytes(engine);
}

// If so, it frees the tensors of the batch that was too large.
static bool is_for_memory(Engine *engine, GError *const *error) {
  if (!error || !g_error_matches(*error, ENGINE_ERROR, ENGINE_ERROR_MEMORY))
    return false;
  engine_drop(engine, INPUT_PREFIX);
  engine_drop(engine, OUTPUT_PREFIX);
  return true;
}

// ---- Training

// The stage's step with a constant set to `batch`; NULL unless that sets the batch.
static Graph *step_of_batch(const Experiment *experiment, int stage, const char *constant, int64_t batch) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (char **define = experiment->settings->defines; define && *define; define++)
    g_strv_builder_add(builder, *define);
  g_autofree char *last = g_strdup_printf("%s=%" PRId64, constant, batch);
  g_strv_builder_add(builder, last);
  g_auto(GStrv) defines = g_strv_builder_end(builder);
  g_autoptr(Module) module = module_open(experiment->settings->operand, (const char **)defines, NULL);
  TrainingStage declared;
  DataFacts facts;
  if (!module || !describe_use(module, experiment->dataset, &experiment->protocol, &facts, &(Split){0}, NULL))
    return NULL;
  g_autoptr(Graph) step = module_training_step(module, &facts, stage, &declared, NULL);
  return step && declared.batch == batch ? g_steal_pointer(&step) : NULL;
}

// For the caller to free; NULL if there is none.
static char *find_batch_constant(const Experiment *experiment, int stage, int64_t batch) {
  g_autoptr(JsonValue) saved = module_save(experiment->module);
  const char *name;
  const json_t *value;
  json_object_foreach(json_object_get(saved, "constants"), name, value) {
    g_autoptr(Graph) step =
        json_integer_value(value) == batch ? step_of_batch(experiment, stage, name, batch / 2) : NULL;
    if (step)
      return g_strdup(name);
  }
  return NULL;
}

static bool advise_on_stage(const Experiment *experiment, int stage, int64_t batch, const Engine *engine,
                            GError **error) {
  g_autofree char *constant = find_batch_constant(experiment, stage, batch);
  if (!constant && batch > 1)
    return append_to_error(error, "; try a smaller batch (if a `const` sets it, nsmc finds one that fits)");
  while ((batch /= 2) > 0) {
    g_autoptr(Graph) step = step_of_batch(experiment, stage, constant, batch);
    if (step && fits(engine, step))
      return append_to_error(error, "; a batch of %" PRId64 " fits: -D %s=%" PRId64, batch, constant, batch);
  }
  return append_to_error(error, "; not even a batch of 1 fits");
}

bool advise_on_training(const Experiment *experiment, const TrainingPlan *plan, Engine *engine,
                        GError **error) {
  if (!is_for_memory(engine, error))
    return false;
  for (int stage = 0; stage < plan->stage_count; stage++)
    if (!fits(engine, plan->stages[stage].step))
      return advise_on_stage(experiment, stage, plan->stages[stage].batch, engine, error);
  return append_to_error(error, "; try a smaller batch");
}

// ---- Prediction

bool advise_on_prediction(const Experiment *experiment, GraphChoice choice, int64_t batch, Engine *engine,
                          GError **error) {
  if (choice.kind == GRAPH_FORWARD || !is_for_memory(engine, error))
    return false;
  while ((batch /= 2) > 0) {
    g_autoptr(Graph) graph = experiment_graph(experiment, choice, batch, NULL);
    if (graph && fits(engine, graph))
      return append_to_error(error, "; a batch of %" PRId64 " fits: --batch %" PRId64, batch, batch);
  }
  return append_to_error(error, "; not even a batch of 1 fits");
}
