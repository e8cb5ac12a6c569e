#include "runtime/training/trainer.h"

#include "runtime/training/batch.h"
#include "runtime/training/resident.h"

#include <inttypes.h>
#include <math.h>

struct Trainer {
  Executable *executable;
  const PlannedStage *stage;
  TrainingWatch watch;
  Pair *pairs;            // of the latest step
  ResidentData *resident; // if the device gathers the batches,
  Batch *batch;           // or else this
  Channel *losses;
  int64_t seed, steps_started, steps_done;
};

// After the step has its memory, since the data set may only take what is left.
static bool connect_data(Trainer *trainer, Engine *engine, GError **error) {
  const PlannedStage *stage = trainer->stage;
  trainer->pairs = g_new(Pair, stage->batch);
  if (resident_data_suits(engine, &stage->pairs))
    return (trainer->resident = resident_data_create(engine, &stage->pairs, stage->batch, error));
  return (trainer->batch =
              batch_create(engine, stage->pairs.dataset, stage->batch, BATCH_WITH_TARGETS, error));
}

Trainer *trainer_create(Engine *engine, const PlannedStage *stage, int64_t seed, TrainingWatch watch,
                        GError **error) {
  if (!engine_restart(engine, stage->steps, seed, error) || !engine_initialize(engine, stage->step, error))
    return NULL;
  g_autoptr(Trainer) trainer = g_new(Trainer, 1);
  *trainer = (Trainer){.stage = stage, .watch = watch, .seed = seed};
  bool ready = (trainer->executable = executable_create(engine, stage->step, error)) &&
               (trainer->losses = channel_create(engine, OUTPUT_LOSS, SCALAR_SHAPE, TO_HOST, error)) &&
               connect_data(trainer, engine, error);
  return ready ? g_steal_pointer(&trainer) : NULL;
}

void trainer_destroy(Trainer *trainer) {
  executable_destroy(trainer->executable);
  g_clear_pointer(&trainer->resident, resident_data_destroy);
  g_clear_pointer(&trainer->batch, batch_destroy);
  g_clear_pointer(&trainer->losses, channel_destroy);
  g_free(trainer->pairs);
  g_free(trainer);
}

Executable *trainer_executable(const Trainer *trainer) {
  return trainer->executable;
}

bool trainer_gathers_on_device(const Trainer *trainer) {
  return trainer->resident;
}

static bool feed(Trainer *trainer, GError **error) {
  const PlannedStage *stage = trainer->stage;
  for (int64_t slot = 0; slot < stage->batch; slot++)
    trainer->pairs[slot] =
        pairs_draw(&stage->pairs, trainer->seed, trainer->steps_started * stage->batch + slot);
  return trainer->resident ? resident_data_gather(trainer->resident, trainer->pairs, error)
                           : batch_send(trainer->batch, trainer->pairs, error);
}

static void tell(const Trainer *trainer, double loss) {
  if (trainer->watch.observer)
    trainer->watch.observer(trainer->watch.context, trainer->stage, trainer->steps_done, loss);
}

static bool receive_loss(Trainer *trainer, GError **error) {
  const float *loss = channel_receive(trainer->losses, error);
  if (!loss)
    return false;
  trainer->steps_done++;
  if (!isfinite(*loss))
    return fail_with(error,
                     "the loss is %s at step %" PRId64 " of `%s`; try a lower rate, or normalise the inputs",
                     isnan(*loss) ? "NaN" : "infinite", trainer->steps_done, trainer->stage->name);
  tell(trainer, *loss);
  return true;
}

bool trainer_step(Trainer *trainer, GError **error) {
  if (!feed(trainer, error) || !executable_run(trainer->executable, error) ||
      !channel_request(trainer->losses, error))
    return false;
  trainer->steps_started++;
  return !channel_is_full(trainer->losses) || receive_loss(trainer, error);
}

bool trainer_wait(Trainer *trainer, GError **error) {
  while (!channel_is_empty(trainer->losses))
    if (!receive_loss(trainer, error))
      return false;
  return true;
}

static bool train_stage(Engine *engine, const PlannedStage *stage, int64_t seed, TrainingWatch watch,
                        GError **error) {
  g_autoptr(Trainer) trainer = trainer_create(engine, stage, seed, watch, error);
  if (!trainer)
    return false;
  tell(trainer, NAN);
  for (int64_t step = 0; step < stage->steps; step++)
    if (!trainer_step(trainer, error))
      return false;
  return trainer_wait(trainer, error);
}

bool train(Engine *engine, const TrainingPlan *plan, int64_t seed, TrainingObserver observer, void *context,
           GError **error) {
  if (!write_data_variables(engine, plan->dataset, plan->split.training, plan->duration, error))
    return false;
  for (int i = 0; i < plan->stage_count; i++)
    if (!train_stage(engine, &plan->stages[i], seed, (TrainingWatch){observer, context}, error))
      return false;
  return true;
}
