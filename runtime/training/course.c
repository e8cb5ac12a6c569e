#include "runtime/training/course.h"

#include "runtime/training/data_variables.h"

static bool offer(Engine *engine, const Trainer *trainer, Position position, Keeper keeper, GError **error) {
  if (!keeper.keep)
    return true;
  g_autoptr(TensorSet) tensors = tensors_create();
  return tensors_fetch(tensors, PARAMETER_PREFIX, engine, error) &&
         tensors_fetch(tensors, DATA_PREFIX, engine, error) &&
         (position.step == 0 || trainer_fetch_state(trainer, tensors, error)) &&
         keeper.keep(keeper.context, (Snapshot){position, tensors}, error);
}

static bool train_stage(Engine *engine, const TrainingPlan *plan, Snapshot start, const Course *course,
                        GError **error) {
  g_autoptr(Trainer) trainer = trainer_create(engine, plan, start, course->seed, course->watch, error);
  if (!trainer)
    return false;
  Keeper keeper = course->keeper;
  int64_t steps = plan->stages[start.position.stage].steps;
  for (Position now = start.position; now.step++ < steps;) {
    if (!trainer_step(trainer, error))
      return false;
    if (now.step < steps && keeper.wants && keeper.wants(keeper.context, now.step) &&
        !(trainer_wait(trainer, error) && offer(engine, trainer, now, keeper, error)))
      return false;
  }
  return trainer_wait(trainer, error) &&
         offer(engine, trainer, (Position){start.position.stage + 1, 0}, keeper, error);
}

static bool restore(Engine *engine, const TrainingPlan *plan, Snapshot snapshot, GError **error) {
  Position position = snapshot.position;
  if (position.stage > plan->stage_count ||
      position.step >= (position.stage < plan->stage_count ? plan->stages[position.stage].steps : 1))
    return fail_with(error, "the checkpoint lies beyond the end of the training");
  return tensors_send(snapshot.tensors, PARAMETER_PREFIX, engine, error) &&
         tensors_send(snapshot.tensors, DATA_PREFIX, engine, error);
}

bool train(Engine *engine, const TrainingPlan *plan, Course course, GError **error) {
  if (!write_data_variables(engine, plan->dataset, plan->split.training, plan->cadence, error) ||
      (course.start.tensors && !restore(engine, plan, course.start, error)))
    return false;
  for (Snapshot start = course.start; start.position.stage < plan->stage_count;
       start = (Snapshot){.position = {start.position.stage + 1, 0}})
    if (!train_stage(engine, plan, start, &course, error))
      return false;
  return engine_write_scalar(engine, DATA_STEP, plan->cadence.step, error);
}
