// A chain takes in any stage that reads what it wrote, as long as each part needs only its own share of that
// and running in the chain's blocks is not much slower than running alone. A stage that sums across parts
// joins as well if its partial sums are small; to keep them few, a block may run many parts in turn. A stage
// brings with it the stages that it still waits for. Several ways to cut the first stage are tried.
//
// This is all that makes the fused families. Cut by rows, a chain carries tokens through norms, linear layers
// and residuals; cut by queries or heads, it keeps attention's scores on chip, and with turns it streams the
// keys; cut by samples, it strings convolutions together.
#include "compiler/schedule/gpu/growth.h"

#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/gpu/first_cuts.h"
#include "compiler/schedule/gpu/library.h"
#include "compiler/schedule/partials.h"

enum {
  LONGEST_CHAIN = 64,  // stages; beyond that, compiling in parallel matters more than a launch
  MOST_ACCESSES = 400, // a kernel's parameters stay under 4 KiB

  BUFFERS_ON_CHIP = 6, // that a chain typically has alive at once, its tiles' scratch space included
  DEEPEST_PULL = 12,
  CACHED_PARTIAL_BYTES = 2 << 20,
  FEW_PARTIAL_BYTES = 16 << 20, // more would undo what a chain saves in memory
};

// Two blocks on a multiprocessor hide each other's barriers; a few may go without.
static const double BLOCKS_FOR_EACH_WORKER = 1.9;
static const double TOLERATED_SLOWDOWN = 1.5; // of one member

typedef struct {
  const Readiness *readiness;
  const Schedule *schedule;
  int wanted, wave;
  Arena *arena;
  Growth growth;
  bool *is_member; // of each stage; also set for the fillers that are left to the wave before
  StageList marked;
  StageList frontier;
  int accesses;
} Grower;

// The latest entry counts, so that entries are only ever added and a roll-back is a truncation.
static const OwnedBuffer *find_owned(const Grower *grower, const Access *access) {
  for (int i = grower->growth.owned.count - 1; access->region != NO_REGION && i >= 0; i--)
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

// Its stage and loops are set.
static void settle_member(const Grower *grower, Member *member) {
  bool splits = summed_digits(grower, member) && can_split_reduction(&member->stage);
  member->inside = splits ? bare_reductions(grower->arena, &member->stage) : member->stage;
}

static bool respects_ownership(const Grower *grower, const Member *member) {
  const Stage *stage = &member->inside;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const Access *access = stage_access(stage, i);
    const OwnedBuffer *owned = find_owned(grower, access);
    if (owned && !(owned->readable &&
                   keeps_to_own_part(stage, access, &grower->growth.parts, member->loops, &owned->ownership)))
      return false;
  }
  return true;
}

// The first member that sums across parts takes as many turns as leave the GPU full.
static Turns turns_with(const Grower *grower, const Member *member) {
  const Digits *parts = &grower->growth.parts;
  Turns turns = grower->growth.turns;
  int64_t most =
      (int64_t)((double)digits_parts(parts) / (BLOCKS_FOR_EACH_WORKER * grower->schedule->target.workers));
  for (int digit = 0; grower->growth.turns.count == 0 && digit < parts->count; digit++) {
    int64_t count = divisor_up_to(parts->extent[digit], CLAMP(most, 1, parts->extent[digit]));
    if (mask_has(member->stage.loops.reduced, member->loops.loop[digit]) && count >= turns.count)
      turns = (Turns){digit, count};
  }
  return turns;
}

static int64_t partial_sum_bytes(const Grower *grower, const Member *member) {
  const Loops *loops = &member->stage.loops;
  Mask summed = summed_digits(grower, member);
  if (!summed)
    return 0;
  Turns turns = turns_with(grower, member);
  int64_t bytes = loops_trips(loops, ~loops->reduced | summed) * (int64_t)sizeof(float);
  return turns.count > 1 && mask_has(summed, member->loops.loop[turns.digit]) ? bytes / turns.count : bytes;
}

// A product that alone reads a result of the chain and does not widen it, as a perceptron's second layer
// does, may leave partial sums some times larger than that result, so long as they stay in the L2 cache.
static bool finishes_hidden_layer(const Grower *grower, const Member *member) {
  const Stage *stage = &member->stage;
  if (!stage->tiled || (grower->schedule->batch > 1 && mask_has(stage->loops.reduced, member->loops.loop[0])))
    return false;
  const Access *rows = stage_factors(stage).row;
  int64_t hidden = region_buffer(grower->schedule, rows->region)->size;
  return hidden >= loops_trips(&stage->loops, ~stage->loops.reduced) && find_owned(grower, rows) &&
         grower->readiness->readers.items[rows->region].count == 1 &&
         partial_sum_bytes(grower, member) <= MIN(CACHED_PARTIAL_BYTES, 4 * hidden * (int64_t)sizeof(float));
}

static bool partial_sums_are_small(const Grower *grower, const Member *member) {
  int64_t bytes = partial_sum_bytes(grower, member);
  return bytes == 0 ||
         (can_split_reduction(&member->stage) &&
          ((bytes <= FEW_PARTIAL_BYTES ? 2 : 16) * bytes <= stage_bytes(grower->schedule, &member->stage) ||
           finishes_hidden_layer(grower, member)));
}

bool fits_on_chip(const Growth *growth, const Target *target, int64_t floats) {
  return floats * (int64_t)sizeof(float) / digits_parts(&growth->parts) <=
         target->cache_bytes / BUFFERS_ON_CHIP;
}

static double traffic_cycles(const Target *target, int64_t bytes) {
  return (double)bytes / target->workers / MEMORY_BYTES_PER_CYCLE;
}

static double worth_of(const Schedule *schedule, const Stage *stage) {
  const Target *target = &schedule->target;
  return grid_cycles(stage, choose_mapping(stage, target), target) +
         traffic_cycles(target, stage_bytes(schedule, stage));
}

// What a member takes from the chain on chip is neither written to device memory nor read back.
static double cost_of(const Grower *grower, const Member *member) {
  const Schedule *schedule = grower->schedule;
  int64_t bytes = stage_bytes(schedule, &member->stage) + 2 * partial_sum_bytes(grower, member);
  for (int i = 0; i < member->stage.exprs.count; i++) {
    const Access *load = stage_access(&member->stage, i);
    int64_t size = find_owned(grower, load) ? region_buffer(schedule, load->region)->size : 0;
    bytes -= fits_on_chip(&grower->growth, &schedule->target, size) ? 2 * size * (int64_t)sizeof(float) : 0;
  }
  Chain chain = {0};
  Stage part = stage_copy(grower->arena, &member->inside);
  part.chain = &chain;
  cut_stage(&part, &grower->growth.parts, member->loops);
  int64_t rounds = divide_up(digits_parts(&grower->growth.parts), schedule->target.workers);
  return (double)rounds * block_cycles(&part, settle_tiling(&part, &schedule->target)) +
         traffic_cycles(&schedule->target, bytes);
}

// Every stage must run some time, so the best chain is not the one that saves most, but the one that does
// most for its cost. That includes its own launch, and the one that its end forces on what follows.
static double efficiency(const Growth *growth) {
  return growth->worth / (growth->cost + 2 * CYCLES_BETWEEN_LAUNCHES);
}

static void mark(Grower *grower, int number) {
  grower->is_member[number] = true;
  VECTOR_PUSH(grower->arena, grower->marked, number);
}

// Takes back all that was added since the grower was as in `before`.
static void roll_back(Grower *grower, const Grower *before) {
  for (int i = before->marked.count; i < grower->marked.count; i++)
    grower->is_member[grower->marked.items[i]] = false;
  *grower = *before;
}

static void add_member(Grower *grower, Member member) {
  const Stage *stage = &member.stage;
  for (int i = stage->exprs.count; i < stage_access_count(stage); i++) {
    const Access *store = stage_access(stage, i);
    OwnedBuffer owned = {.buffer = grower->schedule->regions.items[store->region].buffer};
    bool deferred = summed_digits(grower, &member) &&
                    !stage_stores_inside(stage, &stage->stores.items[i - stage->exprs.count]);
    if (deferred || !find_owned(grower, store)) {
      owned.readable = !deferred && ownership_of_access(stage, store, &grower->growth.parts, member.loops,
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
  grower->growth.turns = turns_with(grower, &member);
  mark(grower, member.number);
  VECTOR_PUSH(grower->arena, grower->growth.members, member);
}

// Cuts a stage as some buffer that it shares with the chain is cut.
static bool fit(const Grower *grower, int number, Member *member) {
  *member = (Member){number, .stage = stage_copy(grower->arena, &grower->schedule->stages.items[number])};
  for (int i = 0; i < stage_access_count(&member->stage); i++) {
    const OwnedBuffer *owned = find_owned(grower, stage_access(&member->stage, i));
    if (!owned || !owned->readable)
      continue;
    if (!find_digit_loops(&member->stage, i, &grower->growth.parts, &owned->ownership, &member->loops))
      return false;
    settle_member(grower, member);
    return respects_ownership(grower, member) && partial_sums_are_small(grower, member);
  }
  return false;
}

// Lets the chain own the buffers that a stage reads from `writer`, as that stage is cut.
static void claim_inputs(Grower *grower, const Member *reader, int writer) {
  const Stage *stage = &reader->inside, *source = &grower->schedule->stages.items[writer];
  for (int i = 0; i < stage->exprs.count; i++) {
    const Access *load = stage_access(stage, i);
    for (int n = 0; load->region != NO_REGION && n < source->stores.count && !find_owned(grower, load); n++) {
      if (!region_contains(grower->schedule, load->region, source->stores.items[n].access.region))
        continue;
      OwnedBuffer owned = {.buffer = grower->schedule->regions.items[load->region].buffer, .readable = true};
      if (ownership_of_access(stage, load, &grower->growth.parts, reader->loops, &owned.ownership))
        VECTOR_PUSH(grower->arena, grower->growth.owned, owned);
    }
  }
}

static bool admit(Grower *grower, Member member, int depth);

static bool pull_in(Grower *grower, const Member *reader, int writer, int depth) {
  const Stage *stage = &grower->schedule->stages.items[writer];
  Grower before = *grower;
  Member member;
  claim_inputs(grower, reader, writer);
  if (depth < DEEPEST_PULL && can_be_member(grower->schedule, stage) && fit(grower, writer, &member) &&
      admit(grower, member, depth + 1) && respects_ownership(grower, reader))
    return true;
  roll_back(grower, &before);
  if (is_filler(stage))
    mark(grower, writer);
  return is_filler(stage);
}

// A result that is too large for this chain's blocks, and much larger than its inputs, is better left to a
// chain that is cut finer.
static bool would_spill(const Grower *grower, const Member *member) {
  const Stage *stage = &member->stage;
  int64_t floats = loops_trips(&stage->loops, ~stage->loops.reduced);
  return !fits_on_chip(&grower->growth, &grower->schedule->target, floats) &&
         4 * floats * (int64_t)sizeof(float) > 3 * stage_bytes(grower->schedule, stage);
}

// Adds a stage that fits, after all that it waits for. On failure the caller rolls back.
static bool admit(Grower *grower, Member member, int depth) {
  double worth = worth_of(grower->schedule, &grower->schedule->stages.items[member.number]);
  // A small loss is worth the stages that may follow.
  if (would_spill(grower, &member) ||
      cost_of(grower, &member) > TOLERATED_SLOWDOWN * worth + 2 * CYCLES_BETWEEN_LAUNCHES ||
      grower->accesses + stage_access_count(&member.stage) > MOST_ACCESSES)
    return false;
  for (int writer; (writer = awaited_stage(grower->readiness, member.number, &member.inside, grower->wave,
                                           grower->is_member)) != NOTHING;)
    if (writer == LATER_WAVE || !pull_in(grower, &member, writer, depth))
      return false;
  grower->growth.worth += worth;
  grower->growth.cost += cost_of(grower, &member);
  add_member(grower, member);
  return true;
}

static void try_to_add(Grower *grower, int number, int phase) {
  const Stage *stage = &grower->schedule->stages.items[number];
  Grower before = *grower;
  Member member;
  if (!grower->is_member[number] && grower->readiness->wave.items[number] == UNPLACED &&
      stage->phase == phase && (!stage->on_demand || !grower->is_member[grower->wanted]) &&
      can_be_member(grower->schedule, stage) && fit(grower, number, &member) && !admit(grower, member, 0))
    roll_back(grower, &before);
}

static int pop_earliest(StageList *list) {
  int at = 0;
  for (int i = 1; i < list->count; i++)
    at = list->items[i] < list->items[at] ? i : at;
  int earliest = list->items[at];
  list->items[at] = list->items[--list->count];
  return earliest;
}

// Keeps in `best` the most efficient chain seen, with those of its later members that save time.
static void grow_from(Grower grower, Member first, Digits parts, Growth *best) {
  Grower empty = grower;
  grower.growth.parts = parts;
  settle_member(&grower, &first);
  bool started = partial_sums_are_small(&grower, &first) && admit(&grower, first, 0);
  for (bool leads = false; started;) {
    Growth *now = &grower.growth;
    now->efficiency = MAX(efficiency(now), leads ? best->efficiency : 0);
    bool improves =
        now->efficiency > best->efficiency || (leads && now->worth - now->cost > best->worth - best->cost);
    if (now->members.count > 1 && grower.is_member[grower.wanted] && improves) {
      *best = *now;
      leads = true;
    }
    if (!grower.frontier.count || grower.growth.members.count >= LONGEST_CHAIN)
      break;
    try_to_add(&grower, pop_earliest(&grower.frontier), first.stage.phase);
  }
  roll_back(&grower, &empty);
}

Growth grow_chain(const Readiness *readiness, int first, int wanted, int wave, Arena *arena) {
  const Schedule *schedule = readiness->schedule;
  const Stage *stage = &schedule->stages.items[first];
  Growth best = {.worth = first == wanted ? worth_of(schedule, stage) : 0, .cost = worth_of(schedule, stage)};
  best.efficiency = efficiency(&best);
  if (!can_be_member(schedule, stage))
    return best;
  Grower grower = {readiness, schedule, wanted,
                   wave,      arena,    .is_member = ARENA_NEW(arena, bool, schedule->stages.count)};
  FirstCuts cuts = first_cuts(schedule, stage, arena);
  for (int i = 0; i < cuts.count; i++)
    grow_from(grower, (Member){first, cuts.items[i].stage, .loops = cuts.items[i].loops}, cuts.items[i].parts,
              &best);
  return best;
}
