#include "runtime/training/batch.h"

#include "runtime/files/tensors.h"

#include <string.h>

Batch batch_allocate(DataFacts facts, int64_t size) {
  Shape shape = batch_shape(facts, size);
  return (Batch){.shape = shape,
                 .starts = g_new0(float, shape_count(shape)),
                 .lead_times = g_new0(float, size),
                 .ends = g_new0(float, shape_count(shape))};
}

void batch_clear(Batch *batch) {
  g_free(batch->starts);
  g_free(batch->lead_times);
  g_free(batch->ends);
}

void batch_set(Batch *batch, int64_t slot, const Dataset *dataset, Pair pair) {
  int64_t size = frame_size(dataset->facts);
  memcpy(batch->starts + slot * size, dataset_frame(dataset, pair.trajectory, pair.start),
         size * sizeof(float));
  batch->lead_times[slot] = (float)(dataset->times[pair.target] - dataset->times[pair.start]);
}

bool batch_send(const Batch *batch, Engine *engine, GError **error) {
  return engine_write(engine, INPUT_START, batch->shape, batch->starts, error) &&
         engine_write(engine, INPUT_LEAD_TIME, SHAPE(batch->shape.size[0]), batch->lead_times, error);
}

bool engine_restart(Engine *engine, int64_t steps, int64_t seed, GError **error) {
  engine_drop(engine, INPUT_PREFIX);
  engine_drop(engine, OUTPUT_PREFIX);
  engine_drop(engine, STATE_PREFIX);
  return engine_write_scalar(engine, CLOCK_STEP, 0, error) &&
         engine_write_scalar(engine, CLOCK_STEPS, (double)steps, error) &&
         engine_write_scalar(engine, CLOCK_SEED, (double)seed, error);
}
