#include "runtime/feeding/batch.h"

#include "runtime/channel.h"

#include <string.h>

struct Batch {
  Gathers gathers;
  Channel *channels[MAX_GATHERS];
};

Batch *batch_create(Engine *engine, const Gathers *gathers, GError **error) {
  g_autoptr(Batch) batch = g_new(Batch, 1);
  *batch = (Batch){.gathers = *gathers};
  for (int i = 0; i < gathers->count; i++) {
    const Gather *gather = &gathers->items[i];
    if (!(batch->channels[i] = channel_create(engine, gather->name, gather->shape, TO_DEVICE, error)))
      return NULL;
  }
  return g_steal_pointer(&batch);
}

void batch_destroy(Batch *batch) {
  for (int i = 0; i < batch->gathers.count; i++)
    g_clear_pointer(&batch->channels[i], channel_destroy);
  g_free(batch);
}

bool batch_send(Batch *batch, const Draw *draws, GError **error) {
  for (int i = 0; i < batch->gathers.count; i++) {
    float *values = channel_claim(batch->channels[i], error);
    if (!values || !gather_fill(&batch->gathers, &batch->gathers.items[i], draws, values, error) ||
        !channel_send(batch->channels[i], error))
      return false;
  }
  return true;
}

bool batch_send_filled(Batch *batch, const float *values, GError **error) {
  for (int i = 0; i < batch->gathers.count; i++) {
    int64_t count = shape_count(batch->gathers.items[i].shape);
    float *claimed = channel_claim(batch->channels[i], error);
    if (claimed)
      memcpy(claimed, values, count * sizeof *values);
    if (!claimed || !channel_send(batch->channels[i], error))
      return false;
    values += count;
  }
  return true;
}
