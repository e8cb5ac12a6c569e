// Places every stage in a wave. Each stage that is ready starts the best chain that it can, or runs alone;
// what neither reaches waits for the next wave.
#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/gpu/growth.h"
#include "compiler/schedule/gpu/library.h"
#include "compiler/schedule/partials.h"
#include "compiler/schedule/passes.h"
#include "compiler/schedule/recompute.h"

typedef struct {
  Schedule *schedule;
  Readiness readiness;
  StageList order; // of the stages placed so far
  bool chaining;
  int wave;
} Placer;

static void place(Placer *placer, int number, int wave) {
  readiness_place(&placer->readiness, number, wave);
  VECTOR_PUSH(placer->readiness.arena, placer->order, number);
}

static void place_fillers_before(Placer *placer, int number, const Stage *stage, const bool *members) {
  for (int filler;
       (filler = awaited_stage(&placer->readiness, number, stage, placer->wave, members)) != NOTHING;) {
    g_assert(filler != LATER_WAVE && is_filler(&placer->schedule->stages.items[filler]));
    place(placer, filler, placer->wave - 1);
  }
}

// Appends the unplaced stages that make the inputs of one on demand.
static void list_demands(const Placer *placer, int number, Arena *arena, StageList *demands) {
  const Stage *stages = placer->schedule->stages.items;
  for (int i = 0; i < stages[number].exprs.count; i++) {
    RegionId region = stage_reads(&stages[number], i);
    const StageList *writers = region == NO_REGION ? NULL : &placer->readiness.writers.items[region];
    int writer = writers && writers->count ? writers->items[0] : NOTHING;
    if (writer != NOTHING && stages[writer].on_demand && placer->readiness.wave.items[writer] == UNPLACED)
      VECTOR_PUSH(arena, *demands, writer);
  }
}

// Lets the stages that one waits for start chains of their own. False if it waits for none but fillers.
static bool call_for_inputs(Placer *placer, int number, Arena *scratch) {
  StageList demands = {0};
  list_demands(placer, number, scratch, &demands);
  for (int i = 0; i < demands.count; i++)
    readiness_call_for(&placer->readiness, demands.items[i]);
  return demands.count > 0;
}

// A stage whose inputs are made on demand may do best in a chain that is cut to suit one of their products.
static Growth best_chain_with(const Placer *placer, int number, Arena *scratch) {
  Growth best = grow_chain(&placer->readiness, number, number, placer->wave, scratch);
  StageList demands = {0};
  list_demands(placer, number, scratch, &demands);
  if (demands.count && !best.members.count)
    best.efficiency = 0; // it cannot run alone
  for (int i = 0; i < demands.count; i++) {
    list_demands(placer, demands.items[i], scratch, &demands);
    if (!placer->schedule->stages.items[demands.items[i]].tiled)
      continue;
    Growth other = grow_chain(&placer->readiness, demands.items[i], number, placer->wave, scratch);
    best = other.efficiency > best.efficiency ? other : best;
  }
  return best;
}

static void place_alone(Placer *placer, int number) {
  Schedule *schedule = placer->schedule;
  place_fillers_before(placer, number, &schedule->stages.items[number], NULL);
  LibraryMatch unused;
  Stage *stage = &schedule->stages.items[number], combine;
  if (!match_library_product(schedule, stage, &unused) && split_reduction(schedule, stage, &combine))
    readiness_add_combination(&placer->readiness, number, combine);
  place(placer, number, placer->wave);
}

// Where a block's turns are only some trips of a digit, they become a digit of their own.
static void count_turns(Chain *chain, Growth *growth) {
  Turns turns = growth->turns;
  *chain = (Chain){growth->parts, .turn_digit = turns.count > 1 ? turns.digit : NO_DIGIT};
  if (turns.count <= 1 || turns.count == chain->parts.extent[turns.digit])
    return;
  chain->turn_digit = chain->parts.count++;
  chain->parts.extent[chain->turn_digit] = turns.count;
  chain->parts.extent[turns.digit] /= turns.count;
  for (Member *member = growth->members.items; member < growth->members.items + growth->members.count;
       member++)
    member->loops.loop[chain->turn_digit] =
        stage_split(&member->stage, (Split){member->loops.loop[turns.digit], turns.count});
}

static void place_member(Placer *placer, const Member *member, const Chain *chain) {
  Schedule *schedule = placer->schedule;
  Stage stage = stage_copy(schedule->arena, &member->stage);
  Mask summed = digit_loop_mask(&chain->parts, member->loops) & stage.loops.reduced;
  Mask in_turn = chain->turn_digit == NO_DIGIT ? 0 : summed & mask_of(member->loops.loop[chain->turn_digit]);
  if (summed)
    readiness_add_combination(&placer->readiness, member->number,
                              share_out_loops(schedule, &stage, summed & ~in_turn, in_turn));
  stage.chain = chain;
  cut_stage(&stage, &chain->parts, member->loops);
  settle_tiling(&stage, &schedule->target);
  schedule->stages.items[member->number] = stage;
  place(placer, member->number, placer->wave);
}

static bool is_read_in_wave(const Placer *placer, RegionId region, int wave) {
  const StageList *readers = &placer->readiness.readers.items[region];
  for (int n = 0; n < readers->count; n++)
    if (placer->readiness.wave.items[readers->items[n]] == wave)
      return true;
  return false;
}

// What the chain holds on chip and is cheap to make, it does not store for later readers.
static void leave_repetitions(Placer *placer, const Growth *growth) {
  Schedule *schedule = placer->schedule;
  for (int m = growth->members.count - 1; m >= 0; m--) {
    const Stage *stage = &growth->members.items[m].stage;
    for (int i = 0; i < stage->stores.count; i++) {
      RegionId region = stage->stores.items[i].access.region;
      const Buffer *buffer = region_buffer(schedule, region);
      if (buffer->recomputable && fits_on_chip(growth, &schedule->target, buffer->size) &&
          is_read_in_wave(placer, region, placer->wave) && is_read_in_wave(placer, region, UNPLACED))
        readiness_add_repetition(&placer->readiness, region, repeat_store(schedule, stage, i));
    }
  }
}

static void place_chain(Placer *placer, Growth growth, Arena *scratch) {
  bool *members = ARENA_NEW(scratch, bool, placer->schedule->stages.count);
  for (int i = 0; i < growth.members.count; i++)
    members[growth.members.items[i].number] = true;
  for (int i = 0; i < growth.members.count; i++)
    place_fillers_before(placer, growth.members.items[i].number, &growth.members.items[i].inside, members);
  Chain *chain = ARENA_NEW(placer->schedule->arena, Chain, 1);
  count_turns(chain, &growth);
  for (int i = 0; i < growth.members.count; i++)
    place_member(placer, &growth.members.items[i], chain);
  leave_repetitions(placer, &growth);
}

// False if nothing of the phase was ready.
static bool place_wave(Placer *placer, int phase, Arena *scratch) {
  int placed = placer->order.count;
  for (int number = 0;
       (number = next_ready_stage(&placer->readiness, number, phase, placer->wave)) != NOTHING; number++) {
    arena_empty(scratch);
    Growth growth = placer->chaining ? best_chain_with(placer, number, scratch) : (Growth){0};
    if (growth.members.count)
      place_chain(placer, growth, scratch);
    else if (call_for_inputs(placer, number, scratch))
      number = -1; // they may come earlier
    else
      place_alone(placer, number);
  }
  return placer->order.count > placed;
}

// The update of a weight waits for every stage that reads it, even one that only the update would call for.
static bool call_for_all(Placer *placer, int phase) {
  bool called = false;
  for (int number = 0; number < placer->schedule->stages.count; number++) {
    const Stage *stage = &placer->schedule->stages.items[number];
    if (stage->phase == phase && stage->on_demand) {
      called |= placer->readiness.wave.items[number] == UNPLACED;
      readiness_call_for(&placer->readiness, number);
    }
  }
  return called;
}

static void place_phase(Placer *placer, int phase, Arena *scratch) {
  placer->wave++; // room for the fillers of the first wave
  do {
    while (place_wave(placer, phase, scratch))
      placer->wave++;
  } while (call_for_all(placer, phase));
  // What remains are fillers that a later phase reads, or that fill a variable.
  for (int number = 0; number < placer->schedule->stages.count; number++)
    if (placer->readiness.wave.items[number] == UNPLACED &&
        placer->schedule->stages.items[number].phase == phase)
      place(placer, number, placer->wave);
  placer->wave++;
}

void form_chains(Schedule *schedule, SwitchOff switched_off) {
  g_autoptr(Arena) tables = arena_create();
  g_autoptr(Arena) scratch = arena_create();
  Placer placer = {schedule, readiness_create(schedule, tables),
                   .chaining = !(switched_off & SWITCH_OFF_CHAINING)};
  __typeof__(schedule->phases) waves = {0};
  for (int phase = 0; phase < schedule->phases.count; phase++) {
    place_phase(&placer, phase, scratch);
    while (waves.count < placer.wave)
      VECTOR_PUSH(schedule->arena, waves, schedule->phases.items[phase]);
  }

  Stage *stages = ARENA_NEW(schedule->arena, Stage, placer.order.count);
  for (int i = 0; i < placer.order.count; i++) {
    stages[i] = schedule->stages.items[placer.order.items[i]];
    stages[i].phase = placer.readiness.wave.items[placer.order.items[i]];
  }
  schedule->stages.items = stages;
  schedule->stages.capacity = schedule->stages.count;
  schedule->phases = waves;
  schedule_sort(schedule);
  drop_unread_stores(schedule);
}
