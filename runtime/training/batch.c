#include "runtime/training/batch.h"

#include "runtime/files/tensors.h"

#include <string.h>

struct Batch {
  const Dataset *dataset;
  int64_t size;
  Channel *starts, *lead_times, *targets;
};

Batch *batch_create(Engine *engine, const Dataset *dataset, int64_t size, BatchKind kind, GError **error) {
  g_autoptr(Batch) batch = g_new(Batch, 1);
  *batch = (Batch){.dataset = dataset, .size = size};
  Shape shape = batch_shape(dataset->facts, size);
  if (!(batch->starts = channel_create(engine, INPUT_START, shape, TO_DEVICE, error)) ||
      !(batch->lead_times = channel_create(engine, INPUT_LEAD_TIME, SHAPE(size), TO_DEVICE, error)))
    return NULL;
  if (kind == BATCH_WITH_TARGETS &&
      !(batch->targets = channel_create(engine, INPUT_TARGET, shape, TO_DEVICE, error)))
    return NULL;
  return g_steal_pointer(&batch);
}

void batch_destroy(Batch *batch) {
  g_clear_pointer(&batch->starts, channel_destroy);
  g_clear_pointer(&batch->lead_times, channel_destroy);
  g_clear_pointer(&batch->targets, channel_destroy);
  g_free(batch);
}

float lead_time(const Dataset *dataset, Pair pair) {
  return (float)(dataset->times[pair.target] - dataset->times[pair.start]);
}

static bool send_frames(const Batch *batch, Channel *channel, const Pair *pairs, GError **error) {
  float *frames = channel_claim(channel, error);
  int64_t size = frame_size(batch->dataset->facts);
  for (int64_t slot = 0; frames && slot < batch->size; slot++) {
    int64_t frame = channel == batch->targets ? pairs[slot].target : pairs[slot].start;
    memcpy(frames + slot * size, dataset_frame(batch->dataset, pairs[slot].trajectory, frame),
           size * sizeof(float));
  }
  return frames && channel_send(channel, error);
}

static bool send_lead_times(const Batch *batch, const Pair *pairs, GError **error) {
  float *times = channel_claim(batch->lead_times, error);
  for (int64_t slot = 0; times && slot < batch->size; slot++)
    times[slot] = lead_time(batch->dataset, pairs[slot]);
  return times && channel_send(batch->lead_times, error);
}

bool batch_send(Batch *batch, const Pair *pairs, GError **error) {
  return send_frames(batch, batch->starts, pairs, error) && send_lead_times(batch, pairs, error) &&
         (!batch->targets || send_frames(batch, batch->targets, pairs, error));
}

bool engine_restart(Engine *engine, int64_t steps, int64_t seed, GError **error) {
  engine_drop(engine, INPUT_PREFIX);
  engine_drop(engine, OUTPUT_PREFIX);
  engine_drop(engine, STATE_PREFIX);
  return engine_write_scalar(engine, CLOCK_STEP, 0, error) &&
         engine_write_scalar(engine, CLOCK_STEPS, (double)steps, error) &&
         engine_write_scalar(engine, CLOCK_SEED, (double)seed, error);
}
