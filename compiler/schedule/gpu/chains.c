// Places every stage in a wave. Each stage that is ready starts the best chain that it can, or runs alone;
// what neither reaches waits for the next wave.
#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/gpu/growth.h"
#include "compiler/schedule/gpu/library.h"
#include "compiler/schedule/partials.h"
#include "compiler/schedule/passes.h"

typedef struct {
  Schedule *schedule;
  Readiness readiness;
  StageList order; // of the stages placed so far
  bool chaining;
  int wave;
} Placer;

static void place(Placer *placer, int number, int wave) {
  placer->readiness.wave.items[number] = wave;
  VECTOR_PUSH(placer->readiness.arena, placer->order, number);
}

static void place_fillers_before(Placer *placer, int number, const bool *members) {
  for (int filler; (filler = awaited_stage(&placer->readiness, number, placer->wave, members)) != NOTHING;) {
    g_assert(filler != LATER_WAVE && is_filler(&placer->schedule->stages.items[filler]));
    place(placer, filler, placer->wave - 1);
  }
}

// Lets the stages that one waits for start chains of their own. False if it waits for none but fillers.
static bool call_for_inputs(Placer *placer, int number) {
  Stage *stages = placer->schedule->stages.items;
  bool called = false;
  for (int i = 0; i < stages[number].exprs.count; i++) {
    RegionId region = stage_reads(&stages[number], i);
    for (int n = 0; region != NO_REGION && n < placer->readiness.writers.items[region].count; n++) {
      int writer = placer->readiness.writers.items[region].items[n];
      called |= stages[writer].on_demand && placer->readiness.wave.items[writer] == UNPLACED;
      stages[writer].on_demand = false;
    }
  }
  return called;
}

static void place_alone(Placer *placer, int number) {
  Schedule *schedule = placer->schedule;
  place_fillers_before(placer, number, NULL);
  LibraryMatch unused;
  Stage *stage = &schedule->stages.items[number], combine;
  if (!match_library_product(schedule, stage, &unused) && split_reduction(schedule, stage, &combine))
    readiness_add_combination(&placer->readiness, number, combine);
  place(placer, number, placer->wave);
}

static void place_chain(Placer *placer, const Growth *growth, Arena *scratch) {
  Schedule *schedule = placer->schedule;
  Chain *chain = ARENA_NEW(schedule->arena, Chain, 1);
  chain->parts = growth->parts;
  bool *members = ARENA_NEW(scratch, bool, schedule->stages.count);
  for (int i = 0; i < growth->members.count; i++)
    members[growth->members.items[i].number] = true;
  for (int i = 0; i < growth->members.count; i++)
    place_fillers_before(placer, growth->members.items[i].number, members);

  for (int i = 0; i < growth->members.count; i++) {
    Member member = growth->members.items[i];
    Stage stage = stage_copy(schedule->arena, &member.stage);
    Mask summed = digit_loop_mask(&chain->parts, member.loops) & stage.loops.reduced;
    if (summed)
      readiness_add_combination(&placer->readiness, member.number, share_out_loops(schedule, &stage, summed));
    stage.chain = chain;
    cut_stage(&stage, &chain->parts, member.loops);
    settle_tiling(&stage, &schedule->target);
    schedule->stages.items[member.number] = stage;
    place(placer, member.number, placer->wave);
  }
}

// False if nothing of the phase was ready.
static bool place_wave(Placer *placer, int phase, Arena *scratch) {
  int placed = placer->order.count;
  for (int number = 0; number < placer->schedule->stages.count; number++) {
    const Stage *stage = &placer->schedule->stages.items[number];
    if (placer->readiness.wave.items[number] != UNPLACED || stage->phase != phase || is_filler(stage) ||
        stage->on_demand || !is_ready(&placer->readiness, number, placer->wave))
      continue;
    arena_empty(scratch);
    Growth growth =
        placer->chaining ? grow_chain(&placer->readiness, number, placer->wave, scratch) : (Growth){0};
    if (growth.members.count)
      place_chain(placer, &growth, scratch);
    else if (call_for_inputs(placer, number))
      number = -1; // they come earlier
    else
      place_alone(placer, number);
  }
  return placer->order.count > placed;
}

static void place_phase(Placer *placer, int phase, Arena *scratch) {
  placer->wave++; // room for the fillers of the first wave
  while (place_wave(placer, phase, scratch))
    placer->wave++;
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
}
