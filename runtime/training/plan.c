#include "runtime/training/plan.h"

#include "runtime/data/request.h"
#include "runtime/data/statistics.h"

#include <assert.h>

static bool plan_stage(TrainingPlan *plan, Module *module, int number, GError **error) {
  PlannedStage *stage = &plan->stages[number];
  TrainingStage declared;
  stage->step = module_training_step(module, &plan->dataset->facts, number, &declared, error);
  if (!stage->step ||
      !pairs_from_request(&declared.sampler, plan->dataset, plan->split.training, &stage->pairs, error))
    return false;

  double steps = declared.steps
                     ? (double)declared.steps
                     : (double)declared.epochs * (double)stage->pairs.count / (double)declared.batch;
  if (steps >= CLOCK_LIMIT)
    return request_fail(&declared.sampler, error,
                        "the stage `%s` has %.0f steps, and must have fewer than %d", declared.name, steps,
                        CLOCK_LIMIT);
  stage->name = g_strdup(declared.name);
  stage->batch = declared.batch;
  stage->steps =
      declared.steps ? declared.steps : divide_up(declared.epochs * stage->pairs.count, declared.batch);
  plan->horizon = stage->pairs.horizon;
  plan->duration = MAX(plan->duration, longest_lead_time(plan->dataset, plan->split.training, plan->horizon));
  return true;
}

TrainingPlan *training_plan_create(Module *module, const Dataset *dataset, const Protocol *protocol,
                                   GError **error) {
  int count = module_stage_count(module);
  assert(count > 0);
  g_autoptr(TrainingPlan) plan = g_new(TrainingPlan, 1);
  *plan = (TrainingPlan){.dataset = dataset, .stages = g_new0(PlannedStage, count), .stage_count = count};
  if (!split_dataset(dataset, protocol, &plan->split, error))
    return NULL;
  for (int number = 0; number < count; number++)
    if (!plan_stage(plan, module, number, error))
      return NULL;
  return g_steal_pointer(&plan);
}

void training_plan_destroy(TrainingPlan *plan) {
  for (int i = 0; i < plan->stage_count; i++) {
    g_clear_pointer(&plan->stages[i].step, graph_destroy);
    g_free(plan->stages[i].name);
  }
  g_free(plan->stages);
  g_free(plan);
}

bool training_plan_check_testable(const TrainingPlan *plan, GError **error) {
  if (plan->split.test.trajectories == 0)
    return fail_with(error, "`split` leaves no test data; give it a share, or use `nsmc train`");
  if (plan->split.by_time && !plan->horizon)
    return fail_with(error,
                     "%s has one trajectory, so it is split in time, and the model must learn to start "
                     "from any frame: give the sampler a horizon, as in pairs(horizon = 10)",
                     plan->dataset->name);
  return true;
}

static bool write_statistics(Engine *engine, const Dataset *dataset, DataPart training, GError **error) {
  int64_t channels = dataset->facts.channels;
  g_autofree ChannelStatistics *statistics = measure_channels(dataset, training);
  g_autofree float *means = g_new(float, channels);
  g_autofree float *deviations = g_new(float, channels);
  for (int64_t channel = 0; channel < channels; channel++) {
    means[channel] = (float)statistics[channel].mean;
    deviations[channel] = (float)statistics[channel].deviation;
  }
  return engine_write(engine, DATA_MEAN, SHAPE(channels), means, error) &&
         engine_write(engine, DATA_STD, SHAPE(channels), deviations, error);
}

bool write_data_variables(Engine *engine, const Dataset *dataset, DataPart training, double duration,
                          GError **error) {
  g_autofree float *points = dataset_points(dataset);
  return write_statistics(engine, dataset, training, error) &&
         engine_write(engine, DATA_GRID, points_shape(dataset->facts), points, error) &&
         engine_write_scalar(engine, DATA_DURATION, duration, error);
}
