// A chain takes in any stage that reads what it wrote, as long as each part needs only its own share of that
// and running in the chain's blocks is not much slower than running alone. A stage that sums across parts
// joins as well if its partial sums are small. Several ways to cut the first stage are tried.
//
// This is all that makes the fused families. Cut by rows, a chain carries tokens through norms, linear layers
// and residuals; cut by queries or heads, it keeps attention's scores on chip; cut by samples, it strings
// convolutions together.
#include "compiler/schedule/growth.h"

#include "compiler/schedule/blocks.h"
#include "compiler/schedule/library.h"
#include "compiler/schedule/partials.h"
#include "compiler/schedule/samples.h"

enum {
  LONGEST_CHAIN = 64,         // stages; beyond that, compiling in parallel matters more than a launch
  MOST_ACCESSES = 400,        // a kernel's parameters stay under 4 KiB
  CACHE_BYTES_PER_CYCLE = 24, // that one multiprocessor gets from L2
  COMFORTABLE_PART = 4096,    // floats of one buffer
};

typedef struct {
  const Readiness *readiness;
  const Schedule *schedule;
  int wave;
  Arena *arena;
  Growth growth;
  bool *is_member; // of each stage
  StageList frontier;
  int accesses;
} Grower;

static OwnedBuffer *find_owned(const Grower *grower, const Access *access) {
  for (int i = 0; access->region != NO_REGION && i < grower->growth.owned.count; i++)
    if (grower->growth.owned.items[i].buffer == grower->schedule->regions.items[access->region].buffer)
      return &grower->growth.owned.items[i];
  return NULL;
}

static bool can_be_member(const Schedule *schedule, const Stage *stage) {
  LibraryMatch unused;
  return stage->stores.items[0].mode == STORE_ASSIGN && !match_library_product(schedule, stage, &unused);
}

static Mask summed_digits(const Grower *grower, const Member *member) {
  return digit_loop_mask(&grower->growth.parts, member->loops) & member->stage.loops.reduced;
}

// Whether the store is left to the stage that combines the parts' sums.
static bool is_deferred(const Grower *grower, const Member *member, int access) {
  const Stage *stage = &member->stage;
  return access >= stage->exprs.count && summed_digits(grower, member) &&
         !stage_stores_inside(stage, &stage->stores.items[access - stage->exprs.count]);
}

static bool respects_ownership(const Grower *grower, const Member *member) {
  const Stage *stage = &member->stage;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const Access *access = stage_access(stage, i);
    const OwnedBuffer *owned = find_owned(grower, access);
    if (owned && !is_deferred(grower, member, i) &&
        !(owned->readable &&
          keeps_to_own_part(stage, access, &grower->growth.parts, member->loops, &owned->ownership)))
      return false;
  }
  return true;
}

static bool partial_sums_are_small(const Grower *grower, const Member *member) {
  const Stage *stage = &member->stage;
  Mask summed = summed_digits(grower, member);
  int64_t bytes = loops_trips(&stage->loops, ~stage->loops.reduced | summed) * (int64_t)sizeof(float);
  return !summed || (can_split_reduction(stage) && 4 * bytes <= stage_bytes(grower->schedule, stage));
}

static double cycles_saved(const Grower *grower, const Member *member) {
  const Target *target = &grower->schedule->target;
  const Stage *whole = &grower->schedule->stages.items[member->number];
  int64_t parts = digits_parts(&grower->growth.parts);
  double alone = choose_mapping(whole, target).cycles / target->workers + CYCLES_BETWEEN_LAUNCHES;

  Chain chain = {0};
  Stage part = stage_copy(grower->arena, &member->stage);
  part.chain = &chain;
  cut_stage(&part, &grower->growth.parts, member->loops);
  double within =
      block_cycles(&part, settle_tiling(&part, target)) * (double)divide_up(parts, target->workers);

  for (int i = 0; i < whole->exprs.count; i++) {
    const Access *load = stage_access(whole, i);
    int64_t bytes = find_owned(grower, load)
                        ? region_buffer(grower->schedule, load->region)->size * (int64_t)sizeof(float)
                        : 0;
    if (bytes / parts <= target->cache_bytes / 3)
      alone += 2.0 * (double)bytes / target->workers / CACHE_BYTES_PER_CYCLE;
  }
  return alone - within;
}

static void add_member(Grower *grower, Member member) {
  const Stage *stage = &member.stage;
  for (int i = stage->exprs.count; i < stage_access_count(stage); i++) {
    const Access *store = stage_access(stage, i);
    OwnedBuffer *known = find_owned(grower, store),
                owned = {.buffer = grower->schedule->regions.items[store->region].buffer};
    bool deferred = is_deferred(grower, &member, i);
    if (known) {
      known->readable &= !deferred;
    } else {
      owned.readable = !deferred && ownership_of_store(stage, store, &grower->growth.parts, member.loops,
                                                       &owned.ownership);
      VECTOR_PUSH(grower->arena, grower->growth.owned, owned);
    }
    for (RegionId region = store->region; region != NO_REGION;
         region = region_parent(grower->schedule, region))
      for (int n = 0; n < grower->readiness->readers.items[region].count; n++)
        VECTOR_PUSH(grower->arena, grower->frontier, grower->readiness->readers.items[region].items[n]);
  }
  for (int i = 0; i < stage_access_count(stage); i++)
    grower->accesses +=
        stage_access(stage, i)->region != NO_REGION || stage->exprs.items[i].kind >= EXPR_INDEX;
  grower->is_member[member.number] = true;
  VECTOR_PUSH(grower->arena, grower->growth.members, member);
}

// Cuts a stage as some buffer that it shares with the chain is cut.
static bool fit(const Grower *grower, int number, Member *member) {
  *member = (Member){number, .stage = stage_copy(grower->arena, &grower->schedule->stages.items[number])};
  for (int i = 0; i < stage_access_count(&member->stage); i++) {
    const OwnedBuffer *owned = find_owned(grower, stage_access(&member->stage, i));
    if (owned)
      return owned->readable &&
             find_digit_loops(&member->stage, i, &grower->growth.parts, &owned->ownership, &member->loops) &&
             respects_ownership(grower, member) && partial_sums_are_small(grower, member);
  }
  return false;
}

// Fillers that cannot join are placed in the wave before.
static void add_fillers(Grower *grower, int number) {
  StageList left_out = {0};
  for (int filler; (filler = waiting_filler(grower->readiness, number, grower->is_member)) >= 0;) {
    Member member;
    if (fit(grower, filler, &member) && !summed_digits(grower, &member))
      add_member(grower, member);
    else
      grower->is_member[left_out.items[VECTOR_PUSH(grower->arena, left_out, filler)]] = true;
  }
  for (int i = 0; i < left_out.count; i++)
    grower->is_member[left_out.items[i]] = false;
}

static void try_to_add(Grower *grower, int number, int phase) {
  const Stage *stage = &grower->schedule->stages.items[number];
  Member member;
  if (grower->is_member[number] || grower->readiness->wave.items[number] != UNPLACED ||
      stage->phase != phase || grower->accesses + stage_access_count(stage) > MOST_ACCESSES ||
      !is_ready(grower->readiness, number, grower->wave, grower->is_member) ||
      !can_be_member(grower->schedule, stage) || !fit(grower, number, &member))
    return;
  double saved = cycles_saved(grower, &member);
  // A small loss is worth the stages that may follow.
  if (saved < -CYCLES_BETWEEN_LAUNCHES)
    return;
  grower->growth.gain += saved;
  add_fillers(grower, number);
  add_member(grower, member);
}

static int pop_earliest(StageList *list) {
  int at = 0;
  for (int i = 1; i < list->count; i++)
    at = list->items[i] < list->items[at] ? i : at;
  int earliest = list->items[at];
  list->items[at] = list->items[--list->count];
  return earliest;
}

static Growth grow_from(Grower *grower, Member first, Digits parts) {
  grower->growth = (Growth){.parts = parts};
  grower->frontier.count = grower->accesses = 0;
  if (!partial_sums_are_small(grower, &first))
    return (Growth){0};
  grower->growth.gain = cycles_saved(grower, &first) - CYCLES_BETWEEN_LAUNCHES;
  add_member(grower, first);
  while (grower->frontier.count && grower->growth.members.count < LONGEST_CHAIN)
    try_to_add(grower, pop_earliest(&grower->frontier), first.stage.phase);
  for (int i = 0; i < grower->growth.members.count; i++)
    grower->is_member[grower->growth.members.items[i].number] = false;
  return grower->growth.members.count > 1 ? grower->growth : (Growth){0};
}

static void take_digit(Member *member, Digits *parts, int loop, int64_t extent) {
  if (extent == 1)
    return;
  if (extent < member->stage.loops.extent[loop])
    stage_split(&member->stage, (Split){loop, member->stage.loops.extent[loop] / extent});
  member->loops.loop[parts->count] = loop;
  parts->extent[parts->count++] = extent;
}

// The parallel loop with the longest step in the first store, after skipping some.
static int outer_loop(const Member *member, Mask taken, int skipped) {
  const Stage *stage = &member->stage;
  const int64_t *step = stage->stores.items[0].access.address.step;
  int outer = NO_LOOP;
  for (int loop = 0; loop < stage->loops.count; loop++)
    if (mask_has(loops_all(&stage->loops) & ~stage->loops.reduced & ~taken, loop) &&
        (outer == NO_LOOP || step[loop] > step[outer]))
      outer = loop;
  return skipped && outer != NO_LOOP ? outer_loop(member, taken | mask_of(outer), skipped - 1) : outer;
}

// The batch is a digit of its own, because later stages may have it as a loop of its own.
static Digits cut_first_stage(const Schedule *schedule, Member *member, int64_t wanted, int skipped) {
  Digits parts = {0};
  int sample_loop = sample_loop_of_loads(schedule, &member->stage);
  if (sample_loop != NO_LOOP && wanted > 1)
    take_digit(member, &parts, sample_loop, schedule->batch);
  for (bool whole = true; whole && parts.count < MAX_DIGITS;) {
    int loop = outer_loop(member, digit_loop_mask(&parts, member->loops), skipped);
    if (loop == NO_LOOP)
      break;
    int64_t extent = nearest_divisor(member->stage.loops.extent[loop], wanted / digits_parts(&parts));
    whole = extent == member->stage.loops.extent[loop];
    take_digit(member, &parts, loop, extent);
  }
  return parts;
}

Growth grow_chain(const Readiness *readiness, int first, int wave, Arena *arena) {
  const Schedule *schedule = readiness->schedule;
  const Stage *stage = &schedule->stages.items[first];
  Growth best = {0};
  if (!can_be_member(schedule, stage) || stage->loops.count + MAX_DIGITS >= MAX_LOOPS)
    return best;
  Grower grower = {readiness, schedule, wave, arena,
                   .is_member = ARENA_NEW(arena, bool, schedule->stages.count)};
  int64_t workers = schedule->target.workers;
  int64_t comfortable =
      region_buffer(schedule, stage->stores.items[0].access.region)->size / COMFORTABLE_PART;
  const int64_t counts[] = {1, 2, workers / 4, workers, 2 * workers, MAX(comfortable, 4 * workers)};
  for (int skipped = 0; skipped <= 1; skipped++) {
    int64_t last = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
      Member member = {first, .stage = stage_copy(arena, stage)};
      Digits parts = cut_first_stage(schedule, &member, counts[i], skipped);
      if (digits_parts(&parts) == last || (skipped && digits_parts(&parts) <= schedule->batch))
        continue;
      last = digits_parts(&parts);
      Growth growth = grow_from(&grower, member, parts);
      best = growth.gain > best.gain ? growth : best;
    }
  }
  return best;
}
