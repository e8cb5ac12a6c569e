#include "compiler/schedule/passes.h"

#include <assert.h>

static void verify_bounds(const Schedule *schedule, const Stage *stage, const Access *access) {
  int64_t lowest, highest;
  affine_range(&access->address, &stage->loops, &lowest, &highest);
  highest += MAX(access->row_count - 1, 0) * access->row_stride;
  const Buffer *buffer = region_buffer(schedule, access->region);
  int64_t parts =
      schedule->phases.count && !buffer->per_worker ? schedule->phases.items[stage->phase].parts : 1;
  *(access->phase_stride < 0 ? &lowest : &highest) += (parts - 1) * access->phase_stride;
  for (int digit = 0; stage->chain && digit < stage->chain->parts.count; digit++)
    *(access->part_stride[digit] < 0 ? &lowest : &highest) +=
        (stage->chain->parts.extent[digit] - 1) * access->part_stride[digit];
  assert(lowest >= 0 && highest < buffer->size);
}

void schedule_verify(const Schedule *schedule) {
  g_autofree bool *written = g_new0(bool, schedule->regions.count);
  for (int s = 0; s < schedule->stages.count; s++) {
    const Stage *stage = &schedule->stages.items[s];
    assert(stage->stores.count > 0 && (s == 0 || stage->phase >= stage[-1].phase));
    for (ExprId id = 0; id < stage->exprs.count; id++)
      for (int i = 0; i < stage->exprs.items[id].operand_count; i++)
        assert(stage->exprs.items[id].operands[i] < id);
    for (int i = 0; i < stage_access_count(stage); i++) {
      RegionId region = stage_access(stage, i)->region;
      if (region == NO_REGION)
        continue;
      verify_bounds(schedule, stage, stage_access(stage, i));
      assert(stage_reads(stage, i) == NO_REGION || written[region] ||
             region_buffer(schedule, region)->variable != NO_VARIABLE);
      for (; i >= stage->exprs.count && region != NO_REGION; region = region_parent(schedule, region))
        written[region] = true;
    }
  }
}
