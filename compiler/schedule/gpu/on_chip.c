// Gives a chain's blocks their own copies, in shared memory, of what the chain both writes and reads. If
// nothing outside reads such a buffer, it then never reaches device memory at all.
#include "compiler/schedule/allocator.h"
#include "compiler/schedule/cut.h"
#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/passes.h"

typedef struct {
  BufferId buffer;
  Ownership ownership;
  int first, last; // stages
  int64_t size, offset;
  bool read, read_elsewhere, refused;
} Candidate;

typedef struct {
  Schedule *schedule;
  Arena *arena;
  int first, end; // the chain's stages
  VECTOR(Candidate) candidates;
  const int *first_write, *last_write, *last_read; // the stage that does so, for each buffer
} Planner;

static BufferId buffer_of(const Schedule *schedule, const Access *access) {
  return access->region == NO_REGION ? -1 : schedule->regions.items[access->region].buffer;
}

static Candidate *find_candidate(const Planner *planner, const Access *access) {
  for (int i = 0; i < planner->candidates.count; i++)
    if (planner->candidates.items[i].buffer == buffer_of(planner->schedule, access))
      return &planner->candidates.items[i];
  return NULL;
}

// The stage with its digits as loops again, to ask cut.h about one access.
static bool uncut(const Stage *stage, const Access *access, Stage *whole, Access *uncut_access,
                  DigitLoops *loops) {
  const Digits *parts = &stage->chain->parts;
  *whole = *stage;
  *uncut_access = *access;
  for (int digit = 0; digit < parts->count && whole->loops.count < MAX_LOOPS; digit++) {
    loops->loop[digit] = whole->loops.count++;
    whole->loops.extent[loops->loop[digit]] = parts->extent[digit];
    uncut_access->address.step[loops->loop[digit]] = access->part_stride[digit];
  }
  return whole->loops.count == stage->loops.count + parts->count;
}

static void note_access(Planner *planner, int number, int i) {
  const Stage *stage = &planner->schedule->stages.items[number];
  const Digits *parts = &stage->chain->parts;
  BufferId id = buffer_of(planner->schedule, stage_access(stage, i));
  if (id < 0 || planner->schedule->buffers.items[id].variable != NO_VARIABLE ||
      planner->first_write[id] < planner->first || planner->last_write[id] >= planner->end)
    return;
  Stage whole;
  Access access;
  DigitLoops loops;
  bool fits = uncut(stage, stage_access(stage, i), &whole, &access, &loops) && !access.row_count;
  Candidate *candidate = find_candidate(planner, &access);
  if (!candidate) {
    Candidate fresh = {id, .first = number, .read_elsewhere = planner->last_read[id] >= planner->end};
    fits = fits && ownership_of_access(&whole, &access, parts, loops, &fresh.ownership);
    int at = VECTOR_PUSH(planner->arena, planner->candidates, fresh);
    candidate = &planner->candidates.items[at];
  }
  candidate->refused |= !fits || !keeps_to_own_part(&whole, &access, parts, loops, &candidate->ownership);
  if (candidate->refused)
    return;
  Affine address = address_within_part(stage, stage_access(stage, i), parts, &candidate->ownership);
  int64_t lowest, highest;
  affine_range(&address, &stage->loops, &lowest, &highest);
  candidate->refused |= lowest < 0;
  candidate->size = MAX(candidate->size, highest + 1);
  candidate->last = number;
  candidate->read |= i < stage->exprs.count;
}

static int64_t place_candidates(Planner *planner) {
  SpaceRequests requests = {0};
  for (int i = 0; i < planner->candidates.count; i++) {
    Candidate *candidate = &planner->candidates.items[i];
    if (!candidate->refused)
      VECTOR_PUSH(planner->arena, requests,
                  (SpaceRequest){candidate->size, candidate->first, candidate->last, &candidate->offset});
  }
  return place_requests(&requests);
}

// Among the buffers that are alive when most are, refuses the one that saves least for the time that it
// stays.
static void evict_one(Planner *planner) {
  int64_t fullest = -1;
  Candidate *victim = NULL;
  for (int time = planner->first; time < planner->end; time++) {
    int64_t alive = 0, worst = -1;
    Candidate *choice = NULL;
    for (int i = 0; i < planner->candidates.count; i++) {
      Candidate *candidate = &planner->candidates.items[i];
      if (candidate->refused || time < candidate->first || time > candidate->last)
        continue;
      alive += candidate->size;
      int64_t burden =
          candidate->size * (candidate->last - candidate->first + 1) * (candidate->read_elsewhere ? 4 : 1);
      choice = burden > worst ? candidate : choice;
      worst = MAX(worst, burden);
    }
    victim = alive > fullest ? choice : victim;
    fullest = MAX(fullest, alive);
  }
  g_assert(victim);
  victim->refused = true;
}

static void redirect(Planner *planner, const Candidate *candidate, int64_t base) {
  Schedule *schedule = planner->schedule;
  RegionId region = schedule_add_buffer(schedule, candidate->size, true);
  region_buffer(schedule, region)->on_chip = true;
  region_buffer(schedule, region)->offset = base + candidate->offset;
  for (int number = candidate->first; number <= candidate->last; number++) {
    Stage *stage = &schedule->stages.items[number];
    for (int i = stage_access_count(stage) - 1; i >= 0; i--) {
      if (buffer_of(schedule, stage_access(stage, i)) != candidate->buffer)
        continue;
      if (i >= stage->exprs.count && candidate->read_elsewhere) {
        Store outside = stage->stores.items[i - stage->exprs.count];
        VECTOR_PUSH(schedule->arena, stage->stores, outside);
      }
      Access *access = stage_access(stage, i);
      *access = (Access){.region = region,
                         .address =
                             address_within_part(stage, access, &stage->chain->parts, &candidate->ownership)};
    }
  }
}

static void plan_chain(Planner *planner) {
  Schedule *schedule = planner->schedule;
  Chain *chain = (Chain *)schedule->stages.items[planner->first].chain;
  int64_t scratch = 0;
  planner->candidates.count = 0;
  for (int number = planner->first; number < planner->end; number++) {
    const Stage *stage = &schedule->stages.items[number];
    scratch = MAX(scratch, round_up(scratch_floats(stage, choose_mapping(stage, &schedule->target)),
                                    CACHE_LINE_FLOATS));
    for (int i = 0; i < stage_access_count(stage); i++)
      note_access(planner, number, i);
  }
  for (int i = 0; i < planner->candidates.count; i++)
    planner->candidates.items[i].refused |= !planner->candidates.items[i].read;

  int64_t room = MAX(schedule->target.cache_bytes / (int64_t)sizeof(float) - scratch, 0), used;
  while ((used = place_candidates(planner)) > room)
    evict_one(planner);
  chain->shared_floats = scratch + used;
  for (int i = 0; i < planner->candidates.count; i++)
    if (!planner->candidates.items[i].refused)
      redirect(planner, &planner->candidates.items[i], scratch);
}

void keep_on_chip(Schedule *schedule) {
  g_autoptr(Arena) arena = arena_create();
  int count = schedule->buffers.count;
  int *first_write = ARENA_NEW(arena, int, count), *last_write = ARENA_NEW(arena, int, count),
      *last_read = ARENA_NEW(arena, int, count);
  for (int number = schedule->stages.count - 1; number >= 0; number--) {
    const Stage *stage = &schedule->stages.items[number];
    for (int i = 0; i < stage_access_count(stage); i++) {
      BufferId id = buffer_of(schedule, stage_access(stage, i));
      if (id < 0)
        continue;
      int *last = i < stage->exprs.count ? &last_read[id] : &last_write[id];
      *last = MAX(*last, number);
      first_write[id] = i < stage->exprs.count ? first_write[id] : number;
    }
  }
  Planner planner = {schedule, arena, .first_write = first_write, .last_write = last_write,
                     .last_read = last_read};
  for (; planner.first < schedule->stages.count; planner.first = planner.end) {
    planner.end = schedule_chain_end(schedule, planner.first);
    if (schedule->stages.items[planner.first].chain)
      plan_chain(&planner);
  }
}
