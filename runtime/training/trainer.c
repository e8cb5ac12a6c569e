#include "runtime/training/trainer.h"

#include "runtime/training/batch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct Trainer {
  Engine *engine;
  Executable *executable;
  const PlannedStage *stage;
  Batch batch;
  int64_t seed, steps_done;
};

Trainer *trainer_create(Engine *engine, const PlannedStage *stage, int64_t seed, GError **error) {
  if (!engine_restart(engine, stage->steps, seed, error) || !engine_initialize(engine, stage->step, error))
    return NULL;
  Executable *executable = executable_create(engine, stage->step, error);
  if (!executable)
    return NULL;
  Trainer *trainer = g_new(Trainer, 1);
  *trainer = (Trainer){.engine = engine,
                       .executable = executable,
                       .stage = stage,
                       .batch = batch_allocate(stage->pairs.dataset->facts, stage->batch),
                       .seed = seed};
  return trainer;
}

void trainer_destroy(Trainer *trainer) {
  executable_destroy(trainer->executable);
  batch_clear(&trainer->batch);
  g_free(trainer);
}

Executable *trainer_executable(const Trainer *trainer) {
  return trainer->executable;
}

static void gather(Trainer *trainer) {
  const PlannedStage *stage = trainer->stage;
  const Dataset *dataset = stage->pairs.dataset;
  int64_t size = frame_size(dataset->facts);
  for (int64_t slot = 0; slot < stage->batch; slot++) {
    Pair pair = pairs_draw(&stage->pairs, trainer->seed, trainer->steps_done * stage->batch + slot);
    batch_set(&trainer->batch, slot, dataset, pair);
    memcpy(trainer->batch.ends + slot * size, dataset_frame(dataset, pair.trajectory, pair.target),
           size * sizeof(float));
  }
}

bool trainer_step(Trainer *trainer, float *loss, GError **error) {
  gather(trainer);
  if (!batch_send(&trainer->batch, trainer->engine, error) ||
      !engine_write(trainer->engine, INPUT_TARGET, trainer->batch.shape, trainer->batch.ends, error) ||
      !executable_run(trainer->executable, error) || !engine_read(trainer->engine, OUTPUT_LOSS, loss, error))
    return false;
  trainer->steps_done++;
  return isfinite(*loss) ||
         fail_with(error,
                   "the loss is %s at step %" PRId64 " of `%s`; try a lower rate, or normalise the inputs",
                   isnan(*loss) ? "NaN" : "infinite", trainer->steps_done, trainer->stage->name);
}

static bool train_stage(Engine *engine, const PlannedStage *stage, int64_t seed, TrainingObserver observer,
                        void *context, GError **error) {
  g_autoptr(Trainer) trainer = trainer_create(engine, stage, seed, error);
  if (!trainer)
    return false;
  float loss = NAN;
  for (int64_t done = 0; done <= stage->steps; done++) {
    if (done > 0 && !trainer_step(trainer, &loss, error))
      return false;
    if (observer)
      observer(context, stage, done, loss);
  }
  return true;
}

bool train(Engine *engine, const TrainingPlan *plan, int64_t seed, TrainingObserver observer, void *context,
           GError **error) {
  if (!write_data_variables(engine, plan->dataset, plan->split.training, plan->duration, error))
    return false;
  for (int i = 0; i < plan->stage_count; i++)
    if (!train_stage(engine, &plan->stages[i], seed, observer, context, error))
      return false;
  return true;
}
