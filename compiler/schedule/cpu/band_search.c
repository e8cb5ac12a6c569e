// One pass over the stages after the first sorts them into those that can run before the chain, its members,
// and those that must follow it. That is tried for each loop of the first stage and for several numbers of
// bands. A chain gains wherever a number is used again sooner than it was, and so comes from a nearer cache.
#include "compiler/schedule/cpu/band_search.h"

#include "compiler/schedule/cost.h"

#include <math.h>

enum {
  REACH = 40,            // stages in a row that do not join, after which none is expected to
  SHORTEST_LOOP = 16,    // that a cut may leave, unless it takes a loop whole
  SHORTEST_RUN = 64,     // floats in a row that a band owns
  SMALLEST_BAND = 1024,  // floats of the first stage's largest access
  STEP_IN_BANDS = 2,     // between the numbers that are tried
  LEAST_GAIN = 20000,    // cycles
  CYCLES_TO_START = 150, // a stage, in each band
};

// Below this share of busy workers, cutting each kernel into tasks does better.
static const double LEAST_BALANCE = 0.85;

// Of a float to a sum in memory.
static const double CYCLES_TO_ADD = 0.3;

typedef enum { BEFORE, MEMBER, FOLLOWER } Place;

// Entries count only if their attempt is the current one.
typedef struct {
  int attempt;
  Place place; // the latest of its writers
} RegionNote;

typedef struct {
  int attempt;
  bool written;
  Ownership ownership;
  double touched_at; // the chain's floats of one band up to then
} BufferNote;

struct BandSearch {
  const Schedule *schedule;
  Arena *arena;
  VECTOR(RegionNote) regions;
  VECTOR(BufferNote) buffers;
  int attempt;
};

BandSearch *band_search_create(const Schedule *schedule, Arena *arena) {
  return arena_copy(arena, &(BandSearch){.schedule = schedule, .arena = arena}, 1, sizeof(BandSearch));
}

typedef struct {
  BandSearch *search;
  const Schedule *schedule;
  Arena *scratch;
  BandChain chain;
  double floats;  // that the members touch in one band
  double widest;  // the most that one member may touch in a band; a larger one is left to a finer chain
  double workers; // that share each stage if there is no chain
} Attempt;

static BufferNote *note_of(const Attempt *attempt, const Access *access) {
  if (access->region == NO_REGION)
    return NULL;
  BufferNote *note = &attempt->search->buffers.items[attempt->schedule->regions.items[access->region].buffer];
  return note->attempt == attempt->search->attempt ? note : NULL;
}

static double floats_of(const Stage *stage, const Access *access) {
  return (double)access_floats(stage, access);
}

// ---- Gains

// What a float costs a band less than it cost the whole stage, if so many come between two uses in a band.
static double nearer(const Attempt *attempt, double distance) {
  const Target *target = &attempt->schedule->target;
  double whole = distance * (double)attempt->chain.bands.extent[0];
  // More workers bring more caches of their own, but hardly more of the shared one.
  bool spills = whole / attempt->workers * sizeof(float) > (double)target->cache_bytes;
  return reuse_cycles(whole / (spills ? fmin(attempt->workers, 2) : attempt->workers), target) -
         reuse_cycles(distance, target);
}

// Of the operand's lines that one tile reads.
static double floats_of_block(const Stage *stage, const Access *operand, int loop, int64_t width) {
  bool along_sum = loop == NO_LOOP || ABS(operand->address.step[loop]) >= CACHE_LINE_FLOATS;
  return (double)(loops_trips(&stage->loops, stage->loops.reduced) *
                  (along_sum ? width : MAX(width, CACHE_LINE_FLOATS)));
}

// What a product's tiles wait for their operands. A block of one meets all blocks of the other, the smaller.
static double rereading_cycles(const Stage *stage, Mapping mapping, const Target *target) {
  Factors factors = stage_factors(stage);
  int64_t columns = (int64_t)mapping.replicas * mapping.lanes;
  double blocks[] = {floats_of_block(stage, factors.row, mapping.row_loop, mapping.rows),
                     floats_of_block(stage, factors.column, mapping.vector_loop, columns)};
  double wholes[] = {floats_of(stage, factors.row), floats_of(stage, factors.column)};
  double tiles = (double)loops_trips(&stage->loops, ~stage->loops.reduced) / (double)(mapping.rows * columns);
  int inner = wholes[1] < wholes[0];
  return tiles * (blocks[inner] * reuse_cycles(wholes[inner] + blocks[!inner], target) +
                  blocks[!inner] * reuse_cycles(blocks[0] + blocks[1], target));
}

static double product_cycles(const Stage *stage, const Target *target) {
  Mapping mapping = choose_mapping(stage, target);
  return mapping.cycles + rereading_cycles(stage, mapping, target);
}

// Gives the floats that it touches in one band through `touched`.
static double gain_of(const Attempt *attempt, const BandMember *member, double *touched) {
  const Target *target = &attempt->schedule->target;
  Stage band = member->stage;
  band.loops.extent[member->loops.loop[0]] = 1;
  *touched = 0;
  for (int i = 0; i < stage_access_count(&band); i++)
    *touched += floats_of(&band, stage_access(&band, i));

  double bands = (double)attempt->chain.bands.extent[0], gain = -CYCLES_TO_START;
  for (int i = 0; i < stage_access_count(&band); i++) {
    const Access *access = stage_access(&band, i);
    const BufferNote *note = note_of(attempt, access);
    double floats = floats_of(&band, access);
    int64_t step = ABS(access->address.step[member->loops.loop[0]]);
    if (step == 0)
      gain -= floats *
              (reuse_cycles(attempt->floats + *touched, target) + (i < band.exprs.count ? 0 : CYCLES_TO_ADD));
    else if (step < CACHE_LINE_FLOATS) // each band fetches whole lines, and uses a little of them
      gain -= floats * CACHE_LINE_FLOATS / (double)step * reuse_cycles(floats * bands, target);
    else if (note && i < band.exprs.count)
      gain +=
          floats * (note->written ? 1.5 : 1) * nearer(attempt, attempt->floats - note->touched_at + *touched);
  }
  if (!band.tiled)
    return bands * gain;
  band = stage_copy(attempt->scratch, &band);
  stage_normalize(&band);
  return bands * (gain - product_cycles(&band, target)) +
         product_cycles(&attempt->schedule->stages.items[member->number], target);
}

// ---- Members

static bool can_be_cut(const Attempt *attempt, const BandMember *member) {
  const Stage *stage = &member->stage;
  const Store *store = &stage->stores.items[0];
  if (store->mode == STORE_SCATTER ||
      region_buffer(attempt->schedule, store->access.region)->replaces != NO_VARIABLE)
    return false;
  if (!sums_over_bands(member))
    return true;
  int64_t terms = loops_trips(&stage->loops, stage->loops.reduced & ~mask_of(member->loops.loop[0]));
  terms *= stage->tiled && stage_factors(stage).multiplication == SCALAR_DOT ? 2 : 1;
  return stage->exprs.items[store->value].combiner == COMBINE_SUM && terms >= SHORTEST_LOOP;
}

static bool respects_ownership(const Attempt *attempt, const BandMember *member) {
  const Stage *stage = &member->stage;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const BufferNote *note = note_of(attempt, stage_access(stage, i));
    if (note && note->written &&
        !keeps_to_own_part(stage, stage_access(stage, i), &attempt->chain.bands, member->loops,
                           &note->ownership))
      return false;
  }
  return true;
}

// Cuts a stage as a buffer that it reads is cut: one that the chain writes if there is any.
static bool fit(const Attempt *attempt, int number, BandMember *member) {
  const Stage *stage = &attempt->schedule->stages.items[number];
  int anchor = -1;
  for (int i = 0; i < stage->exprs.count; i++) {
    const BufferNote *note = note_of(attempt, stage_access(stage, i));
    anchor =
        note && (anchor < 0 || (note->written && !note_of(attempt, stage_access(stage, anchor))->written))
            ? i
            : anchor;
  }
  if (anchor < 0)
    return false;
  *member = (BandMember){number, .stage = stage_copy(attempt->scratch, stage)};
  const Ownership *ownership = &note_of(attempt, stage_access(stage, anchor))->ownership;
  return find_digit_loops(&member->stage, anchor, &attempt->chain.bands, ownership, &member->loops) &&
         can_be_cut(attempt, member) && respects_ownership(attempt, member);
}

static void note_writer(Attempt *attempt, const Stage *stage, Place place) {
  RegionId region = stage->stores.items[0].access.region;
  for (; region != NO_REGION; region = region_parent(attempt->schedule, region)) {
    RegionNote *note = &attempt->search->regions.items[region];
    *note = (RegionNote){attempt->search->attempt,
                         note->attempt == attempt->search->attempt ? MAX(note->place, place) : place};
  }
}

static Place latest_input(const Attempt *attempt, const Stage *stage) {
  Place place = BEFORE;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const RegionNote *note =
        stage_reads(stage, i) == NO_REGION ? NULL : &attempt->search->regions.items[stage_reads(stage, i)];
    place = note && note->attempt == attempt->search->attempt ? MAX(place, note->place) : place;
  }
  return place;
}

// False if the bands do not divide the buffer among them.
static bool note_access(Attempt *attempt, const BandMember *member, int i) {
  const Access *access = stage_access(&member->stage, i);
  BufferNote fresh = {attempt->search->attempt, .written = i >= member->stage.exprs.count},
             *note = note_of(attempt, access);
  if (!note || (fresh.written && !note->written)) {
    if (access->region == NO_REGION ||
        !ownership_of_access(&member->stage, access, &attempt->chain.bands, member->loops, &fresh.ownership))
      return false;
    BufferId buffer = attempt->schedule->regions.items[access->region].buffer;
    note = &attempt->search->buffers.items[buffer];
    *note = fresh;
    if (fresh.written)
      VECTOR_PUSH(attempt->scratch, attempt->chain.owned, (BandedBuffer){buffer, fresh.ownership});
  }
  note->touched_at = attempt->floats;
  return true;
}

static void add_member(Attempt *attempt, BandMember member, double gain, double touched) {
  attempt->floats += touched;
  attempt->chain.gain += gain;
  for (int i = 0; i < member.stage.exprs.count; i++)
    note_access(attempt, &member, i);
  bool readable = !sums_over_bands(&member) && note_access(attempt, &member, member.stage.exprs.count);
  note_writer(attempt, &member.stage, readable ? MEMBER : FOLLOWER);
  VECTOR_PUSH(attempt->scratch, attempt->chain.members, member);
}

// A reader of the chain's results may lose a little, for the sake of those that follow it.
static bool try_to_add(Attempt *attempt, int number, Place input) {
  BandMember member;
  if (input == FOLLOWER || !fit(attempt, number, &member))
    return false;
  double touched, gain = gain_of(attempt, &member, &touched);
  double tolerated =
      input == MEMBER ? (double)attempt->chain.bands.extent[0] * 4 * CYCLES_TO_START + attempt->chain.gain / 4
                      : 0;
  if (gain <= -tolerated || touched > attempt->widest)
    return false;
  add_member(attempt, member, gain, touched);
  return true;
}

// ---- Repeated work
//
// Stages on demand come just before the reader that they are for. They join a chain with it or not at all,
// since anywhere else their results would go to memory.

static int count_repeated_for(const Schedule *schedule, int reader) {
  const Stage *stage = &schedule->stages.items[reader];
  int count = 0;
  while (count < reader && stage[-1 - count].on_demand && !stage[-1 - count].chain &&
         stage[-1 - count].phase == stage->phase)
    count++;
  return count;
}

// Cuts a stage as the first of the `count` members after it to read its result cuts that.
static bool fit_to_readers(const Attempt *attempt, BandMember *member, int count) {
  const Digits *bands = &attempt->chain.bands;
  int store = member->stage.exprs.count;
  Ownership ownership;
  for (const BandMember *reader = member + 1; reader <= member + count; reader++)
    for (int i = 0; i < reader->stage.exprs.count; i++)
      if (stage_reads(&reader->stage, i) == stage_access(&member->stage, store)->region)
        return ownership_of_access(&reader->stage, stage_access(&reader->stage, i), bands, reader->loops,
                                   &ownership) &&
               find_digit_loops(&member->stage, store, bands, &ownership, &member->loops) &&
               can_be_cut(attempt, member);
  return false;
}

// Adds the reader after all that is repeated for it. If that fails, the attempt is at its end.
static bool add_with_repeated(Attempt *attempt, BandMember reader) {
  int count = count_repeated_for(attempt->schedule, reader.number);
  BandMember *members = ARENA_NEW(attempt->scratch, BandMember, count + 1);
  members[count] = reader;
  for (int m = count - 1; m >= 0; m--) {
    members[m].number = members[m + 1].number - 1;
    members[m].stage = stage_copy(attempt->scratch, &attempt->schedule->stages.items[members[m].number]);
    if (!fit_to_readers(attempt, &members[m], count - m))
      return false;
  }
  for (const BandMember *member = members; member <= members + count; member++) {
    if (latest_input(attempt, &member->stage) == FOLLOWER || !respects_ownership(attempt, member))
      return false;
    double touched, gain = gain_of(attempt, member, &touched);
    add_member(attempt, *member, gain, touched);
  }
  return true;
}

// Whether stages on demand begin at `number`, and their reader could join.
static bool fit_reader_of_repeated(const Attempt *attempt, int number, BandMember *reader) {
  const Stage *stages = attempt->schedule->stages.items;
  int end = number;
  while (stages[end].on_demand)
    end++;
  return end > number && count_repeated_for(attempt->schedule, end) == end - number && !stages[end].chain &&
         latest_input(attempt, &stages[end]) == MEMBER && fit(attempt, end, reader);
}

// ---- The chain

// Keeps in `best` the chain that has gained most.
static void grow(Attempt attempt, BandMember first, BandChain *best) {
  const Stage *stages = attempt.schedule->stages.items;
  attempt.search->attempt++;
  if (!add_with_repeated(&attempt, first))
    return;
  for (int number = first.number + 1, latest = first.number;; number++) {
    if (latest == number - 1 && attempt.chain.gain > best->gain)
      *best = attempt.chain;
    if (number == attempt.schedule->stages.count || number > latest + REACH || stages[number].chain ||
        stages[number].phase != first.stage.phase)
      return;
    Place input = latest_input(&attempt, &stages[number]);
    BandMember reader;
    if (fit_reader_of_repeated(&attempt, number, &reader)) {
      if (!add_with_repeated(&attempt, reader))
        return;
      latest = number = reader.number;
    } else if (!stages[number].on_demand && try_to_add(&attempt, number, input)) {
      latest = number;
    } else if (input != BEFORE) {
      note_writer(&attempt, &stages[number], FOLLOWER);
      VECTOR_PUSH(attempt.scratch, attempt.chain.followers, number);
    }
  }
}

// ---- The first stage

static const Access *largest_access(const Stage *stage) {
  const Access *largest = stage_access(stage, stage->exprs.count);
  for (int i = 0; i < stage->exprs.count; i++)
    largest = floats_of(stage, stage_access(stage, i)) > floats_of(stage, largest) ? stage_access(stage, i)
                                                                                   : largest;
  return largest;
}

static bool suits(const Attempt *attempt, const Stage *stage, int loop, int64_t bands) {
  const Access *largest = largest_access(stage);
  int64_t left = stage->loops.extent[loop] / bands, workers = (int64_t)attempt->workers;
  return (left == 1 || left >= SHORTEST_LOOP) && largest->address.step[loop] * left >= SHORTEST_RUN &&
         (double)bands >= LEAST_BALANCE * (double)round_up(bands, workers);
}

static void try_loop(Attempt attempt, int first, int loop, BandChain *best) {
  const Stage *stage = &attempt.schedule->stages.items[first];
  double floats = floats_of(stage, largest_access(stage)),
         cache = (double)attempt.schedule->target.cache_bytes / sizeof(float);
  int64_t extent = stage->loops.extent[loop], tried = 1;
  for (int64_t wanted = 2; wanted <= extent && floats / (double)wanted >= SMALLEST_BAND;
       wanted *= STEP_IN_BANDS) {
    int64_t bands = nearest_divisor(extent, wanted);
    bool finest = bands == extent || extent / bands / STEP_IN_BANDS < SHORTEST_LOOP;
    if (bands == tried || (floats / (double)bands > cache / 2 && !finest) ||
        !suits(&attempt, stage, loop, bands))
      continue;
    tried = bands;
    BandMember member = {first, stage_copy(attempt.scratch, stage), {{loop}}};
    if (bands < extent)
      stage_split(&member.stage, (Split){loop, extent / bands});
    attempt.widest = finest ? INFINITY : 2 * cache;
    attempt.chain.bands = (Digits){1, {bands}};
    if (can_be_cut(&attempt, &member))
      grow(attempt, member, best);
  }
}

BandChain find_band_chain(BandSearch *search, int first, Arena *scratch) {
  const Schedule *schedule = search->schedule;
  const Stage *stage = &schedule->stages.items[first];
  bool alone = schedule->phases.items[stage->phase].kind == PHASE_PARTITIONED;
  Attempt attempt = {search, schedule, scratch, .workers = alone ? 1 : schedule->target.workers};
  BandChain best = {.gain = LEAST_GAIN};
  double bytes = floats_of(stage, largest_access(stage)) * sizeof(float);
  if (bytes < (double)schedule->target.cache_bytes / 4 || stage->loops.count + MAX_DIGITS >= MAX_LOOPS)
    return best;
  while (search->regions.count < schedule->regions.count)
    VECTOR_PUSH(search->arena, search->regions, (RegionNote){0});
  while (search->buffers.count < schedule->buffers.count)
    VECTOR_PUSH(search->arena, search->buffers, (BufferNote){0});
  for (int loop = 0; loop < stage->loops.count; loop++)
    try_loop(attempt, first, loop, &best);
  return best;
}
