#include "compiler/schedule/gpu/readiness.h"

#include <string.h>

static void enrol_writer(Readiness *readiness, RegionId region, int stage) {
  for (; region != NO_REGION; region = region_parent(readiness->schedule, region))
    VECTOR_PUSH(readiness->arena, readiness->writers.items[region], stage);
}

static void enrol_reader(Readiness *readiness, int number) {
  const Stage *stage = &readiness->schedule->stages.items[number];
  VECTOR_PUSH(readiness->arena, readiness->wave, UNPLACED);
  VECTOR_PUSH(readiness->arena, readiness->asleep, false);
  VECTOR_PUSH(readiness->arena, readiness->sleepers, (StageList){0});
  for (int i = 0; i < stage_access_count(stage); i++)
    if (stage_reads(stage, i) != NO_REGION)
      VECTOR_PUSH(readiness->arena, readiness->readers.items[stage_reads(stage, i)], number);
}

static void cover_regions(Readiness *readiness) {
  while (readiness->writers.count < readiness->schedule->regions.count) {
    VECTOR_PUSH(readiness->arena, readiness->writers, (StageList){0});
    VECTOR_PUSH(readiness->arena, readiness->readers, (StageList){0});
  }
}

Readiness readiness_create(Schedule *schedule, Arena *arena) {
  Readiness readiness = {.schedule = schedule, .arena = arena};
  cover_regions(&readiness);
  for (int number = 0; number < schedule->stages.count; number++) {
    const Stage *stage = &schedule->stages.items[number];
    enrol_reader(&readiness, number);
    for (int i = 0; i < stage->stores.count; i++)
      enrol_writer(&readiness, stage->stores.items[i].access.region, number);
  }
  return readiness;
}

void readiness_place(Readiness *readiness, int number, int wave) {
  readiness->wave.items[number] = wave;
  StageList sleepers = readiness->sleepers.items[number];
  for (int n = 0; n < sleepers.count; n++)
    readiness->asleep.items[sleepers.items[n]] = false;
}

void readiness_call_for(Readiness *readiness, int number) {
  readiness->schedule->stages.items[number].on_demand = false;
  readiness->asleep.items[number] = false;
}

void readiness_add_repetition(Readiness *readiness, RegionId region, Stage repetition) {
  Schedule *schedule = readiness->schedule;
  RegionId copy = repetition.stores.items[0].access.region;
  int number = VECTOR_PUSH(schedule->arena, schedule->stages, repetition);
  cover_regions(readiness);
  enrol_reader(readiness, number);
  enrol_writer(readiness, copy, number);
  StageList readers = readiness->readers.items[region];
  for (int n = 0; n < readers.count; n++) {
    const Stage *reader = &schedule->stages.items[readers.items[n]];
    for (int i = 0; readiness->wave.items[readers.items[n]] == UNPLACED && i < reader->exprs.count; i++) {
      if (stage_reads(reader, i) == region) {
        stage_access(reader, i)->region = copy;
        readiness->asleep.items[readers.items[n]] = false;
        VECTOR_PUSH(readiness->arena, readiness->readers.items[copy], readers.items[n]);
      }
    }
  }
}

void readiness_add_combination(Readiness *readiness, int split, Stage combine) {
  Schedule *schedule = readiness->schedule;
  RegionId first_new = readiness->writers.count;
  int number = VECTOR_PUSH(schedule->arena, schedule->stages, combine);
  cover_regions(readiness);
  for (RegionId region = first_new; region < schedule->regions.count; region++)
    enrol_writer(readiness, region, split);
  enrol_reader(readiness, number);
  // The split stage stays on the lists: it comes before the combination anyway.
  for (int i = 0; i < combine.stores.count; i++)
    enrol_writer(readiness, combine.stores.items[i].access.region, number);
}

bool is_filler(const Stage *stage) {
  return !stage_main_load(stage) && stage->stores.items[0].mode == STORE_ASSIGN;
}

static bool is_before(const Readiness *readiness, int stage, int wave) {
  return readiness->wave.items[stage] != UNPLACED && readiness->wave.items[stage] < wave;
}

static bool is_variable(const Readiness *readiness, RegionId region) {
  return region_buffer(readiness->schedule, region)->variable != NO_VARIABLE;
}

// Every read of a variable is of its old value, so it waits for no writer, and the writer waits for it.
static const StageList *awaited_by(const Readiness *readiness, const Stage *stage, int access) {
  RegionId region = stage_access(stage, access)->region;
  if (region == NO_REGION)
    return NULL;
  if (is_variable(readiness, region))
    return access >= stage->exprs.count ? &readiness->readers.items[region] : NULL;
  return stage_reads(stage, access) != NO_REGION ? &readiness->writers.items[region] : NULL;
}

int awaited_stage(const Readiness *readiness, int number, const Stage *stage, int wave, const bool *members) {
  int first = NOTHING;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const StageList *awaited = awaited_by(readiness, stage, i);
    for (int n = 0; awaited && n < awaited->count; n++) {
      int other = awaited->items[n];
      // The readers of a variable run in other blocks than its writer, so no chain can order the two.
      bool overwrites = stage_reads(stage, i) == NO_REGION;
      if (other == number || is_before(readiness, other, wave) || (!overwrites && members && members[other]))
        continue;
      if (overwrites || readiness->wave.items[other] != UNPLACED)
        return LATER_WAVE;
      first = first == NOTHING ? other : first;
    }
  }
  return first;
}

// NOTHING if the stage is ready. Else a stage that must be placed first, or LATER_WAVE if it knows of none.
static int obstacle_to(const Readiness *readiness, int number, int wave) {
  const Stage *stages = readiness->schedule->stages.items, *stage = &stages[number];
  int obstacle = NOTHING;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const StageList *awaited = awaited_by(readiness, stage, i);
    for (int n = 0; awaited && n < awaited->count; n++) {
      int other = awaited->items[n];
      if (other == number || is_before(readiness, other, wave))
        continue;
      bool unplaced = readiness->wave.items[other] == UNPLACED;
      bool waits_for_call = unplaced && stage_reads(stage, i) != NO_REGION &&
                            (stages[other].on_demand || is_filler(&stages[other]));
      if (unplaced && !waits_for_call)
        return other;
      if (obstacle == NOTHING && (!waits_for_call || obstacle_to(readiness, other, wave) != NOTHING))
        obstacle = LATER_WAVE;
    }
  }
  return obstacle;
}

int next_ready_stage(Readiness *readiness, int from, int phase, int wave) {
  bool *asleep = readiness->asleep.items;
  int count = readiness->asleep.count;
  for (bool *awake; from < count && (awake = memchr(asleep + from, false, count - from)); from++) {
    from = (int)(awake - asleep);
    const Stage *stage = &readiness->schedule->stages.items[from];
    asleep[from] = readiness->wave.items[from] != UNPLACED || stage->on_demand || is_filler(stage);
    if (asleep[from] || stage->phase != phase)
      continue;
    int obstacle = obstacle_to(readiness, from, wave);
    if (obstacle == NOTHING)
      return from;
    asleep[from] = obstacle != LATER_WAVE;
    if (asleep[from])
      VECTOR_PUSH(readiness->arena, readiness->sleepers.items[obstacle], from);
  }
  return NOTHING;
}
