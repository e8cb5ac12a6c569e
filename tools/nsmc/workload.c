#include "tools/nsmc/workload.h"

#include "runtime/data/statistics.h"
#include "runtime/feeding/batch.h"
#include "runtime/training/data_variables.h"
#include "tools/nsmc/advice.h"

static bool prepare_training(Workload *workload, Experiment *experiment, int stage, GError **error) {
  TrainingPlan *plan = workload->plan = experiment_plan(experiment, error);
  if (plan && !engine_check_room(workload->engine, plan->stages[stage].step, error))
    return advise_on_training(experiment, plan, workload->engine, error);
  if (!plan || !experiment_load(experiment, error) ||
      !write_data_variables(workload->engine, plan->dataset, plan->split.training, plan->cadence, error))
    return false;
  workload->trainer = trainer_create(workload->engine, plan, (Snapshot){.position.stage = stage},
                                     experiment->settings->seed, NULL, (TrainingWatch){0}, error);
  if (!workload->trainer)
    return advise_on_training(experiment, plan, workload->engine, error);
  workload->graph = plan->stages[stage].step;
  workload->executable = trainer_executable(workload->trainer);
  return true;
}

// Every sample gets the case of the first trajectory, and a lead time of 0 until write_inputs.
static bool write_cases(Engine *engine, const Graph *graph, const Dataset *dataset, GError **error) {
  Source source = source_of(dataset, dataset_whole(dataset));
  source.states = NULL;
  Gathers gathers = list_gathers(graph, source);
  g_autofree Draw *draws = g_new0(Draw, gathers.batch);
  g_autoptr(Batch) batch =
      prepare_inputs(engine, graph, &source, error) ? batch_create(engine, &gathers, error) : NULL;
  return batch && batch_send(batch, draws, error) && engine_wait(engine, error);
}

static bool describe_data(const Workload *workload, Experiment *experiment, GraphKind kind, GError **error) {
  const Dataset *dataset = experiment->dataset;
  if (!dataset)
    return true;
  Cadence cadence = {.step = even_time_step(dataset),
                     .duration = dataset->times[dataset->frames - 1] - dataset->times[0]};
  return experiment_load(experiment, error) &&
         write_data_variables(workload->engine, dataset, dataset_whole(dataset), cadence, error) &&
         (kind == GRAPH_FORWARD || write_cases(workload->engine, workload->graph, dataset, error));
}

// Standard-normal values, unless --tensors has the input.
static bool write_input(Engine *engine, const Variable *variable, const TensorSet *given, GRand *random,
                        GError **error) {
  const HostTensor *source = given ? tensors_find(given, variable->name) : NULL;
  int64_t count = shape_count(variable->shape);
  g_autofree float *values = g_new(float, count);
  for (int64_t i = 0; i < count; i++)
    values[i] = source ? source->values[i] : (float)draw_normal(random);
  return engine_write(engine, variable->name, variable->shape, values, error);
}

static bool write_inputs(const Workload *workload, const Experiment *experiment, GError **error) {
  g_autoptr(GRand) random = g_rand_new_with_seed(experiment->settings->seed);
  for (int i = 0; i < workload->graph->variables.count; i++) {
    const Variable *variable = &workload->graph->variables.items[i];
    if (variable->role == ROLE_INPUT && !g_str_has_prefix(variable->name, CASE_PREFIX) &&
        !write_input(workload->engine, variable, experiment->tensors, random, error))
      return false;
  }
  return true;
}

static bool prepare_inference(Workload *workload, Experiment *experiment, GraphChoice choice, int64_t batch,
                              GError **error) {
  workload->own_graph = experiment_graph(experiment, choice, batch, error);
  workload->graph = workload->own_graph;
  if (!workload->graph)
    return false;
  if (engine_check_room(workload->engine, workload->graph, error) &&
      describe_data(workload, experiment, choice.kind, error) &&
      engine_initialize(workload->engine, workload->graph, error))
    workload->own_executable = executable_create(workload->engine, workload->graph, error);
  workload->executable = workload->own_executable;
  return workload->executable ? write_inputs(workload, experiment, error)
                              : advise_on_prediction(experiment, choice, batch, workload->engine, error);
}

Workload *workload_create(Experiment *experiment, GraphChoice choice, Engine *engine, int64_t batch,
                          GError **error) {
  g_autoptr(Workload) workload = g_new(Workload, 1);
  *workload = (Workload){.engine = engine};
  bool ready = choice.kind == GRAPH_TRAIN ? prepare_training(workload, experiment, choice.stage, error)
                                          : prepare_inference(workload, experiment, choice, batch, error);
  return ready ? g_steal_pointer(&workload) : NULL;
}

void workload_destroy(Workload *workload) {
  g_clear_pointer(&workload->trainer, trainer_destroy);
  g_clear_pointer(&workload->plan, training_plan_destroy);
  g_clear_pointer(&workload->own_executable, executable_destroy);
  g_clear_pointer(&workload->own_graph, graph_destroy);
  g_free(workload);
}

bool workload_run(Workload *workload, int64_t steps, GError **error) {
  Trainer *trainer = workload->trainer;
  for (int64_t step = 0; step < steps; step++)
    if (!(trainer ? trainer_step(trainer, error) : executable_run(workload->executable, error)))
      return false;
  return trainer ? trainer_wait(trainer, error) : engine_wait(workload->engine, error);
}
