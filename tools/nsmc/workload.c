#include "tools/nsmc/workload.h"

#include "tools/generators/generators.h"
#include "tools/nsmc/advice.h"

static bool prepare_training(Workload *workload, Experiment *experiment, GError **error) {
  TrainingPlan *plan =
      training_plan_create(experiment->module, experiment->dataset, &experiment->protocol, error);
  workload->plan = plan;
  if (!plan || !experiment_load(experiment, error) ||
      !write_data_variables(workload->engine, plan->dataset, plan->split.training, plan->duration, error))
    return false;
  workload->trainer = trainer_create(workload->engine, &plan->stages[0], experiment->settings->seed,
                                     (TrainingWatch){0}, error);
  if (!workload->trainer)
    return advise_on_training(experiment, plan, workload->engine, error);
  workload->graph = plan->stages[0].step;
  workload->executable = trainer_executable(workload->trainer);
  return true;
}

static bool describe_data(Engine *engine, Experiment *experiment, GError **error) {
  const Dataset *dataset = experiment->dataset;
  if (!dataset)
    return true;
  DataPart whole = dataset_whole(dataset);
  return experiment_load(experiment, error) &&
         write_data_variables(engine, dataset, whole, longest_lead_time(dataset, whole, 0), error);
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
    if (variable->role == ROLE_INPUT &&
        !write_input(workload->engine, variable, experiment->tensors, random, error))
      return false;
  }
  return true;
}

static bool prepare_inference(Workload *workload, Experiment *experiment, int64_t batch, GError **error) {
  workload->own_graph = experiment_graph(experiment, experiment_main_graph(experiment), batch, error);
  workload->graph = workload->own_graph;
  if (!workload->graph || !describe_data(workload->engine, experiment, error) ||
      !engine_initialize(workload->engine, workload->graph, error))
    return false;
  workload->own_executable = executable_create(workload->engine, workload->graph, error);
  workload->executable = workload->own_executable;
  return workload->executable ? write_inputs(workload, experiment, error)
                              : advise_on_prediction(experiment, batch, workload->engine, error);
}

Workload *workload_create(Experiment *experiment, Engine *engine, int64_t batch, GError **error) {
  g_autoptr(Workload) workload = g_new(Workload, 1);
  *workload = (Workload){.engine = engine};
  bool ready = experiment_main_graph(experiment) == GRAPH_TRAIN
                   ? prepare_training(workload, experiment, error)
                   : prepare_inference(workload, experiment, batch, error);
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
