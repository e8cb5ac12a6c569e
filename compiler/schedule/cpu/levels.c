// Orders the stages of each global phase by their depth in its dependence graph. The stages of one level are
// independent, so workers meet once a level, however many small stages it has.
#include "compiler/schedule/passes.h"

#include <limits.h>

typedef struct {
  Schedule *schedule;
  int *level;          // of each stage, counted through all phases
  int *written, *read; // the last level that does so, for each region; -1 if none
  int *first_read;     // likewise the first, during the backward sweep
} Leveller;

static int earliest_level(const Leveller *leveller, const Stage *stage, int floor) {
  int level = floor;
  for (int i = 0; i < stage_access_count(stage); i++) {
    RegionId region = stage_access(stage, i)->region;
    if (stage_reads(stage, i) != NO_REGION)
      level = MAX(level, leveller->written[region] + 1);
    if (i >= stage->exprs.count) // a variable is overwritten only after its readers
      level = MAX(level, leveller->read[region] + 1);
  }
  return level;
}

static void record(Leveller *leveller, const Stage *stage, int level) {
  for (int i = 0; i < stage_access_count(stage); i++) {
    RegionId region = stage_access(stage, i)->region;
    if (stage_reads(stage, i) != NO_REGION)
      leveller->read[region] = MAX(leveller->read[region], level);
    for (; i >= stage->exprs.count && region != NO_REGION; region = region_parent(leveller->schedule, region))
      leveller->written[region] = MAX(leveller->written[region], level);
  }
}

// A stage that reads no memory, such as the zeros of a margin, would otherwise run first and keep its buffer
// alive from the start. Gives the last level before its first reader.
static int latest_level(const Leveller *leveller, const Stage *stage, int ceiling) {
  for (int i = 0; i < stage->stores.count; i++) {
    RegionId region = stage->stores.items[i].access.region;
    for (; region != NO_REGION; region = region_parent(leveller->schedule, region))
      ceiling = MIN(ceiling, leveller->first_read[region] - 1);
  }
  return ceiling;
}

static void delay_sources(Leveller *leveller, int first, int end, int last_level) {
  for (int s = end - 1; s >= first; s--) {
    const Stage *stage = &leveller->schedule->stages.items[s];
    if (!stage_main_load(stage) && stage->stores.items[0].mode != STORE_SCATTER)
      leveller->level[s] = latest_level(leveller, stage, last_level);
    for (int i = 0; i < stage_access_count(stage); i++) {
      RegionId region = stage_reads(stage, i);
      if (region != NO_REGION && region_buffer(leveller->schedule, region)->variable == NO_VARIABLE)
        leveller->first_read[region] = MIN(leveller->first_read[region], leveller->level[s]);
    }
  }
}

// Gives the number of the next free level.
static int level_phase(Leveller *leveller, int first, int end, int floor) {
  const Stage *stages = leveller->schedule->stages.items;
  bool concurrent = leveller->schedule->phases.items[stages[first].phase].kind == PHASE_CONCURRENT;
  int last_level = floor;
  for (int s = first; s < end; s++) {
    leveller->level[s] = concurrent ? earliest_level(leveller, &stages[s], floor) : floor;
    record(leveller, &stages[s], leveller->level[s]);
    last_level = MAX(last_level, leveller->level[s]);
  }
  if (concurrent)
    delay_sources(leveller, first, end, last_level);
  return last_level + 1;
}

static int *filled(Arena *arena, int count, int value) {
  int *items = ARENA_NEW(arena, int, count);
  for (int i = 0; i < count; i++)
    items[i] = value;
  return items;
}

void order_by_level(Schedule *schedule) {
  g_autoptr(Arena) tables = arena_create();
  int regions = schedule->regions.count, count = schedule->stages.count;
  Leveller leveller = {schedule, filled(tables, count, 0), filled(tables, regions, -1),
                       filled(tables, regions, -1), filled(tables, regions, INT_MAX)};
  Stage *stages = schedule->stages.items;
  __typeof__(schedule->phases) levels = {0};
  for (int first = 0, end; first < count; first = end) {
    end = schedule_phase_end(schedule, first);
    for (int next = level_phase(&leveller, first, end, levels.count); levels.count < next;)
      VECTOR_PUSH(schedule->arena, levels, schedule->phases.items[stages[first].phase]);
  }
  for (int s = 0; s < count; s++)
    stages[s].phase = leveller.level[s];
  schedule->phases = levels;
  schedule_sort(schedule);
}
