#include "runtime/feeding/batch.h"

#include "runtime/channel.h"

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

static double pick(const Gathers *gathers, const Gather *gather, const Draw *draws, int64_t number) {
  return gather->pick(&gathers->source, &draws[number / gather->picks], number % gather->picks);
}

static bool fill(const Gathers *gathers, const Gather *gather, const Draw *draws, float *values,
                 GError **error) {
  for (int64_t i = 0; i < gathers->batch * gather->picks; i++) {
    double picked = pick(gathers, gather, draws, i);
    if (!gather->table)
      values[i] = (float)picked;
    else if (!store_copy(gather->table, (int64_t)picked * gather->width, gather->width,
                         values + i * gather->width, error))
      return false;
  }
  return true;
}

bool batch_send(Batch *batch, const Draw *draws, GError **error) {
  for (int i = 0; i < batch->gathers.count; i++) {
    float *values = channel_claim(batch->channels[i], error);
    if (!values || !fill(&batch->gathers, &batch->gathers.items[i], draws, values, error) ||
        !channel_send(batch->channels[i], error))
      return false;
  }
  return true;
}

bool batch_streams(const Batch *batch) {
  for (int i = 0; i < batch->gathers.count; i++)
    if (batch->gathers.items[i].table && store_is_streamed(batch->gathers.items[i].table))
      return true;
  return false;
}

void batch_prefetch(const Batch *batch, const Draw *draws) {
  const Gathers *gathers = &batch->gathers;
  for (const Gather *gather = gathers->items; gather < gathers->items + gathers->count; gather++)
    for (int64_t i = 0; gather->table && i < gathers->batch * gather->picks; i++)
      store_prefetch(gather->table, (int64_t)pick(gathers, gather, draws, i) * gather->width, gather->width);
}
