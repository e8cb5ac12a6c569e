// Keeps a large field in cache. Consecutive stages that work row by row become a chain, which takes one band
// of rows through all of them before it starts on the next. What only the chain reads then needs room for one
// band, and a sum over the rows, such as a weight's gradient, is added up band after band.
//
// In a partitioned phase a worker runs the bands in turn. A chain in a global phase becomes a partitioned
// phase of its own, whose parts are the bands. Stages must have one store each, as they do before merging.
#include "compiler/schedule/cpu/band_search.h"
#include "compiler/schedule/partials.h"
#include "compiler/schedule/passes.h"

#include <string.h>

typedef VECTOR(Stage) Stages;

typedef struct {
  Schedule *schedule;
  Arena *scratch;
  int *accesses; // of all stages, to each buffer that was there at the start
} Bander;

static bool is_global(const Schedule *schedule, const Stage *stage) {
  return schedule->phases.items[stage->phase].kind == PHASE_CONCURRENT;
}

static bool reaches(const Schedule *schedule, const Access *access, BufferId buffer) {
  return access->region != NO_REGION && schedule->regions.items[access->region].buffer == buffer;
}

// ---- Buffers

// Gives the size of one band of the buffer, or 0 if other stages use it too or its bands cannot be laid on
// top of one another.
static int64_t band_size(const Bander *bander, const BandChain *found, const Stage *cut, BandedBuffer owned) {
  int64_t size = 0, lowest, highest;
  int accesses = 0;
  for (int m = 0; m < found->members.count; m++) {
    const BandMember *member = &found->members.items[m];
    for (int i = 0; i < stage_access_count(&cut[m]); i++) {
      if (!reaches(bander->schedule, stage_access(&cut[m], i), owned.buffer))
        continue;
      if (!keeps_to_own_part(&member->stage, stage_access(&member->stage, i), &found->bands, member->loops,
                             &owned.ownership))
        return 0;
      Affine address =
          address_within_part(&cut[m], stage_access(&cut[m], i), &found->bands, &owned.ownership);
      affine_range(&address, &cut[m].loops, &lowest, &highest);
      size = lowest < 0 ? INT64_MAX : MAX(size, highest + 1);
      accesses++;
    }
  }
  return accesses == bander->accesses[owned.buffer] && size < INT64_MAX ? size : 0;
}

static void shrink_to_one_band(const Bander *bander, const BandChain *found, Stage *cut, BandedBuffer owned) {
  Buffer *buffer = &bander->schedule->buffers.items[owned.buffer];
  bool temporary = buffer->variable == NO_VARIABLE && buffer->replaces == NO_VARIABLE;
  int64_t size = temporary ? band_size(bander, found, cut, owned) : 0;
  // The memory plan would take a phase's parts for samples.
  if (size || is_global(bander->schedule, cut))
    buffer->sample_stride = 0;
  if (size == 0)
    return;
  buffer->size = size;
  for (Stage *stage = cut; stage < cut + found->members.count; stage++) {
    for (int i = 0; i < stage_access_count(stage); i++) {
      Access *access = stage_access(stage, i);
      if (reaches(bander->schedule, access, owned.buffer))
        *access = (Access){.region = access->region,
                           .address = address_within_part(stage, access, &found->bands, &owned.ownership)};
    }
  }
}

// ---- Stages

// The chain's digit becomes the phase's. Gives the stages that add up the workers' sums.
static void spread_over_workers(const Bander *bander, Stage *stage, int64_t bands, Stages *combinations) {
  Schedule *schedule = bander->schedule;
  for (int i = 0; i < stage_access_count(stage); i++) {
    Access *access = stage_access(stage, i);
    access->phase_stride = access->part_stride[0];
    access->part_stride[0] = 0;
  }
  if (!stage->stores.items[0].adds_turns)
    return;
  stage->stores.items[0].adds_turns = false;
  Stage combination = sum_for_each_worker(schedule, stage, bands);
  combination.chain = NULL;
  VECTOR_PUSH(bander->scratch, *combinations, combination);
}

static Stage *cut_members(const Bander *bander, const BandChain *found, Stages *combinations) {
  Schedule *schedule = bander->schedule;
  Chain *chain = ARENA_NEW(schedule->arena, Chain, 1);
  *chain = (Chain){found->bands, .turn_digit = 0};
  Stage *cut = ARENA_NEW(bander->scratch, Stage, found->members.count);
  for (int m = 0; m < found->members.count; m++) {
    const BandMember *member = &found->members.items[m];
    cut[m] = stage_copy(schedule->arena, &member->stage);
    cut[m].chain = chain;
    cut[m].stores.items[0].adds_turns = sums_over_bands(member);
    cut_stage(&cut[m], &found->bands, member->loops);
  }
  for (int i = 0; i < found->owned.count; i++)
    shrink_to_one_band(bander, found, cut, found->owned.items[i]);
  for (int m = 0; m < found->members.count; m++) {
    stage_normalize(&cut[m]);
    if (is_global(schedule, &cut[m]))
      spread_over_workers(bander, &cut[m], found->bands.extent[0], combinations);
  }
  return cut;
}

static void append(Arena *arena, Stages *stages, const Stage *more, int count) {
  for (int i = 0; i < count; i++)
    VECTOR_PUSH(arena, *stages, more[i]);
}

// Reorders the stages from the first member to the last: those that need none of it, the chain, and the rest.
static void install(const Bander *bander, const BandChain *found) {
  Schedule *schedule = bander->schedule;
  int first = found->members.items[0].number, end = found->members.items[found->members.count - 1].number + 1;
  Stages order = {0}, combinations = {0}, followers = {0};
  for (int number = first, m = 0, f = 0; number < end; number++) {
    bool follows = f < found->followers.count && found->followers.items[f] == number;
    f += follows;
    if (found->members.items[m].number == number)
      m++;
    else
      append(bander->scratch, follows ? &followers : &order, &schedule->stages.items[number], 1);
  }
  append(bander->scratch, &order, cut_members(bander, found, &combinations), found->members.count);
  append(bander->scratch, &order, combinations.items, combinations.count);
  append(bander->scratch, &order, followers.items, followers.count);

  int later = schedule->stages.count - end;
  for (int i = 0; i < combinations.count; i++)
    VECTOR_PUSH(schedule->arena, schedule->stages, (Stage){0});
  memmove(schedule->stages.items + first + order.count, schedule->stages.items + end, later * sizeof(Stage));
  for (int i = 0; i < order.count; i++)
    schedule->stages.items[first + i] = order.items[i];
}

// The last phase stays global, for the copies that update_in_place may add.
static void give_chains_phases(Schedule *schedule) {
  __typeof__(schedule->phases) phases = {0};
  Stage previous = {.phase = -1};
  for (int number = 0; number < schedule->stages.count; number++) {
    Stage *stage = &schedule->stages.items[number];
    SchedulePhase phase = schedule->phases.items[stage->phase];
    bool begins =
        stage->phase != previous.phase || (phase.kind == PHASE_CONCURRENT && stage->chain != previous.chain);
    previous = *stage;
    if (phase.kind == PHASE_CONCURRENT && stage->chain) {
      phase = (SchedulePhase){PHASE_PARTITIONED, .parts = stage->chain->parts.extent[0]};
      stage->chain = NULL;
    }
    if (begins)
      VECTOR_PUSH(schedule->arena, phases, phase);
    stage->phase = phases.count - 1;
  }
  const SchedulePhase *last = phases.count ? &phases.items[phases.count - 1] : NULL;
  if (!last || last->kind != PHASE_CONCURRENT || last->setup)
    VECTOR_PUSH(schedule->arena, phases, (SchedulePhase){PHASE_CONCURRENT, .parts = 1});
  schedule->phases = phases;
}

void form_bands(Schedule *schedule) {
  g_autoptr(Arena) tables = arena_create();
  g_autoptr(Arena) scratch = arena_create();
  // A stage adds at most one buffer, for the workers' sums.
  Bander bander = {schedule, scratch,
                   ARENA_NEW(tables, int, schedule->buffers.count + schedule->stages.count)};
  for (int number = 0; number < schedule->stages.count; number++) {
    const Stage *stage = &schedule->stages.items[number];
    for (int i = 0; i < stage_access_count(stage); i++)
      if (stage_access(stage, i)->region != NO_REGION)
        bander.accesses[schedule->regions.items[stage_access(stage, i)->region].buffer]++;
  }

  BandSearch *search = band_search_create(schedule, tables);
  for (int number = 0; number < schedule->stages.count;) {
    const Stage *stage = &schedule->stages.items[number];
    bool open = !stage->chain && !stage->on_demand && !schedule->phases.items[stage->phase].setup;
    BandChain found = open ? find_band_chain(search, number, scratch) : (BandChain){0};
    if (found.members.count)
      install(&bander, &found);
    number = found.members.count ? found.members.items[0].number : number + 1;
    arena_empty(scratch);
  }
  give_chains_phases(schedule);
}
