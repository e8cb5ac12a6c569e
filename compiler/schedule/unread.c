#include "compiler/schedule/passes.h"

static bool is_wanted(const Schedule *schedule, const bool *read, RegionId region) {
  const Buffer *buffer = region_buffer(schedule, region);
  while (region != NO_REGION && !read[region])
    region = region_parent(schedule, region);
  return region != NO_REGION || buffer->variable != NO_VARIABLE || buffer->replaces != NO_VARIABLE;
}

void drop_unread_stores(Schedule *schedule) {
  g_autofree bool *read = g_new0(bool, schedule->regions.count);
  for (int s = schedule->stages.count - 1; s >= 0; s--) {
    Stage *stage = &schedule->stages.items[s];
    int kept = 0;
    for (int i = 0; i < stage->stores.count; i++)
      if (is_wanted(schedule, read, stage->stores.items[i].access.region))
        stage->stores.items[kept++] = stage->stores.items[i];
    stage->stores.count = kept;
    if (kept == 0)
      continue;
    stage_prune(stage);
    stage_normalize(stage);
    for (int i = 0; i < stage->exprs.count; i++)
      if (stage_reads(stage, i) != NO_REGION)
        read[stage_reads(stage, i)] = true;
  }
  schedule_sort(schedule);
}
