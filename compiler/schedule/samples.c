#include "compiler/schedule/samples.h"

// Whether the first of the batch's shares of `loop` stays within the buffer's first sample, and so on.
static bool walks_samples(const Schedule *schedule, const Stage *stage, const Access *access, int loop) {
  int64_t size = region_buffer(schedule, access->region)->size, lowest, highest;
  Loops share = stage->loops;
  if (share.extent[loop] % schedule->batch != 0 || access->address.step[loop] * share.extent[loop] != size)
    return false;
  share.extent[loop] /= schedule->batch;
  affine_range(&access->address, &share, &lowest, &highest);
  highest += MAX(access->row_count - 1, 0) * access->row_stride;
  return lowest >= 0 && highest < size / schedule->batch;
}

static bool per_sample(const Schedule *schedule, const Access *access) {
  return access->region != NO_REGION && region_buffer(schedule, access->region)->sample_stride != 0;
}

// The loop that walks the samples in each of the first `count` accesses that has any.
static int common_sample_loop(const Schedule *schedule, const Stage *stage, int count) {
  for (int loop = 0; loop < stage->loops.count; loop++) {
    int walked = 0, mixed = 0;
    for (int i = 0; i < count; i++)
      if (per_sample(schedule, stage_access(stage, i)))
        *(walks_samples(schedule, stage, stage_access(stage, i), loop) ? &walked : &mixed) += 1;
    if (walked && !mixed)
      return loop;
  }
  return NO_LOOP;
}

int sample_loop_of_loads(const Schedule *schedule, const Stage *stage) {
  return common_sample_loop(schedule, stage, stage->exprs.count);
}

void mark_samples(Schedule *schedule, const Stage *stage) {
  const Access *store = &stage->stores.items[0].access;
  int loop = sample_loop_of_loads(schedule, stage);
  if (loop != NO_LOOP && walks_samples(schedule, stage, store, loop)) {
    Buffer *buffer = region_buffer(schedule, store->region);
    buffer->sample_stride = buffer->size / schedule->batch;
  }
}

int sample_loop_of_stage(const Schedule *schedule, const Stage *stage) {
  const Store *store = &stage->stores.items[0];
  int loop = common_sample_loop(schedule, stage, stage_access_count(stage));
  if (loop == NO_LOOP || store->mode != STORE_ASSIGN)
    return NO_LOOP;
  if (mask_has(stage->loops.reduced, loop))
    return stage->exprs.items[store->value].combiner == COMBINE_SUM ? loop : NO_LOOP;
  return per_sample(schedule, &store->access) ? loop : NO_LOOP;
}
