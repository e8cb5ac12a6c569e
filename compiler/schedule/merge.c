// Loop fusion. Two stages become one if an access of each walks the same elements, which pairs
// their loops; what the later one loaded from the earlier then stays in registers. This one rule gives
// products their epilogues, lets sibling reductions share a pass, and makes a norm or a softmax one kernel.
// The cost model has the last word.
#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/passes.h"
#include "compiler/schedule/recompute.h"

enum {
  SIBLING_REACH = 24, // how far back a stage looks for another that reads the same values
  MAX_EXPRS = 160,
  MAX_PASSES = 4,
  LONGEST_ROW_ON_CHIP = 256, // of which a GPU's block has room for a tile's worth
  CYCLES_WORTH_SHARING = 20000,
};

typedef VECTOR(int) StageList;

typedef struct {
  Schedule *schedule;
  Arena *scratch;
  int *survivor;                // where each stage has gone; itself if it is still there
  StageList *writers, *readers; // of each region, among the stages seen so far
} Merger;

static int survivor_of(const Merger *merger, int stage) {
  while (merger->survivor[stage] != stage)
    stage = merger->survivor[stage];
  return stage;
}

// ---- Pairing the loops

typedef struct {
  Stage early, late;
  int early_anchor, late_anchor;
  int partner[MAX_LOOPS]; // of each late loop, among the early ones
} Pairing;

static int loop_with_step(const Stage *stage, int anchor, int64_t step, Mask taken) {
  const Affine *address = &stage_access(stage, anchor)->address;
  for (int loop = 0; loop < stage->loops.count; loop++)
    if (address->step[loop] == step && !mask_has(taken, loop))
      return loop;
  return NO_LOOP;
}

// Splits `*loop` if that gives it `extent` trips at the same step.
static bool shorten(Stage *stage, int *loop, int64_t extent) {
  if (stage->loops.extent[*loop] <= extent)
    return true;
  if (stage->loops.extent[*loop] % extent != 0 || stage->loops.count == MAX_LOOPS)
    return false;
  *loop = stage_split(stage, (Split){*loop, extent});
  return true;
}

static int shortest_step_loop(const Stage *stage, int anchor, Mask taken) {
  const Affine *address = &stage_access(stage, anchor)->address;
  int shortest = NO_LOOP;
  for (int loop = 0; loop < stage->loops.count; loop++)
    if (!mask_has(taken, loop) &&
        (shortest == NO_LOOP || ABS(address->step[loop]) < ABS(address->step[shortest])))
      shortest = loop;
  return shortest;
}

// Pairs every late loop, innermost first. Gives the early loops that have a partner.
static bool pair_loops(Pairing *pairing, Mask *paired) {
  Stage *early = &pairing->early, *late = &pairing->late;
  Mask done = 0;
  *paired = 0;
  for (int loop; (loop = shortest_step_loop(late, pairing->late_anchor, done)) != NO_LOOP;) {
    int64_t step = stage_access(late, pairing->late_anchor)->address.step[loop];
    int partner = loop_with_step(early, pairing->early_anchor, step, *paired);
    if (partner == NO_LOOP || !shorten(early, &partner, late->loops.extent[loop]) ||
        !shorten(late, &loop, early->loops.extent[partner]))
      return false;
    pairing->partner[loop] = partner;
    done |= mask_of(loop);
    *paired |= mask_of(partner);
  }
  return true;
}

// The late stage may run after the early one's reductions, or over the same loops with the same reduced.
static bool agree_on_reductions(Pairing *pairing, Mask paired) {
  Loops *loops = &pairing->early.loops;
  Mask reduced = 0;
  for (int loop = 0; loop < pairing->late.loops.count; loop++)
    if (mask_has(pairing->late.loops.reduced, loop))
      reduced |= mask_of(pairing->partner[loop]);
  if (paired == (loops_all(loops) & ~loops->reduced) && !reduced)
    return true;
  if (paired != loops_all(loops) || pairing->early.tiled ||
      (reduced && loops->reduced && reduced != loops->reduced))
    return false;
  loops->reduced |= reduced;
  return true;
}

// ---- Joining the bodies

static bool same_place(const Schedule *schedule, const Access *a, const Access *b) {
  return a->region != NO_REGION && b->region != NO_REGION && !a->row_count && !b->row_count &&
         region_buffer(schedule, a->region) == region_buffer(schedule, b->region) &&
         a->address.offset == b->address.offset && a->phase_stride == b->phase_stride &&
         a->part_stride[0] == b->part_stride[0];
}

// What a late expression is in the early stage; NO_EXPR if it loads what another point of the loops stores.
static ExprId carry_over(Merger *merger, Stage *early, int early_stores, Expr expr) {
  for (int i = 0; expr.kind == EXPR_LOAD && i < early_stores; i++) {
    const Store *store = &early->stores.items[i];
    if (region_contains(merger->schedule, expr.access.region, store->access.region)) {
      bool same = same_place(merger->schedule, &expr.access, &store->access) &&
                  affine_equal(&expr.access.address, &store->access.address);
      return same ? store->value : NO_EXPR;
    }
  }
  return stage_intern(merger->scratch, early, expr);
}

static bool join_bodies(Merger *merger, Pairing *pairing) {
  Stage *early = &pairing->early, *late = &pairing->late;
  stage_renumber(late, pairing->partner, early->loops);
  ExprId *numbers = ARENA_NEW(merger->scratch, ExprId, late->exprs.count);
  int early_stores = early->stores.count;
  for (ExprId id = 0; id < late->exprs.count; id++) {
    Expr expr = late->exprs.items[id];
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = numbers[expr.operands[i]];
    if ((numbers[id] = carry_over(merger, early, early_stores, expr)) == NO_EXPR)
      return false;
  }
  for (int i = 0; i < late->stores.count; i++) {
    Store store = late->stores.items[i];
    store.value = numbers[store.value];
    VECTOR_PUSH(merger->scratch, early->stores, store);
  }
  stage_normalize(early);
  return true;
}

// The time of a stage, given that only its parallel loops can be shared among workers.
static double elapsed(const Schedule *schedule, const Stage *stage) {
  Mapping mapping = choose_mapping(stage, &schedule->target);
  // On a GPU, reductions are split after merging.
  bool splits_later = schedule->target.dialect == DIALECT_CUDA && !stage_has_later_pass(stage);
  if (splits_later || schedule->phases.items[stage->phase].kind == PHASE_PARTITIONED ||
      mapping.cycles < CYCLES_WORTH_SHARING)
    return mapping.cycles;
  int64_t tasks = loops_trips(&stage->loops, ~stage->loops.reduced);
  if (mapping.vector_loop != NO_LOOP && !mask_has(stage->loops.reduced, mapping.vector_loop))
    tasks = divide_up(tasks, (int64_t)mapping.replicas * mapping.lanes);
  double idle = (double)schedule->target.workers / (double)MIN(tasks, schedule->target.workers);
  return mapping.cycles * MIN(idle, mapping.cycles / CYCLES_WORTH_SHARING);
}

// On a GPU, a stage of its own makes every block wait at a barrier and again for its first loads, and these
// come from further away than the model's. So a little redundant arithmetic, as on a row's statistics, is no
// loss.
static double wait_saved(const Schedule *schedule, const Stage *late) {
  const Target *target = &schedule->target;
  if (target->dialect != DIALECT_CUDA)
    return 0;
  return MEMORY_LATENCY * target->workers / 2.0 +
         (double)stage_bytes(schedule, late) / MEMORY_BYTES_PER_CYCLE;
}

static bool within_limits(const Stage *stage) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    // A later pass would compute the operands of an equality again, which storage.c has reason to avoid.
    bool compares = stage->exprs.items[id].kind == EXPR_APPLY && stage->exprs.items[id].op == SCALAR_EQUAL;
    if (dependences[id].pass > (compares && (dependences[id].loops & stage->loops.reduced) ? 0 : MAX_PASSES))
      return false;
  }
  return stage->exprs.count <= MAX_EXPRS;
}

// Passes that stay apart can each stream a long row from the product that makes it, which is then never
// stored.
static bool bars_streaming(const Merger *merger, const Stage *stage) {
  const Schedule *schedule = merger->schedule;
  if (schedule->target.dialect != DIALECT_CUDA ||
      loops_trips(&stage->loops, stage->loops.reduced) <= LONGEST_ROW_ON_CHIP || !stage_main_load(stage) ||
      !stage_has_later_pass(stage))
    return false;
  const StageList *writers = &merger->writers[stage_main_load(stage)->region];
  return writers->count == 1 &&
         is_cheap_product(schedule, &schedule->stages.items[survivor_of(merger, writers->items[0])]);
}

static bool walks_all_loops(const Stage *stage, const Access *access) {
  return access->region != NO_REGION &&
         affine_loops(&access->address, &stage->loops) == loops_all(&stage->loops);
}

static bool could_anchor(const Schedule *schedule, const Stage *early, int i, const Stage *late,
                         ExprId load) {
  const Access *a = stage_access(early, i);
  return same_place(schedule, a, stage_access(late, load)) &&
         loops_trips(&early->loops, affine_loops(&a->address, &early->loops)) ==
             loops_trips(&late->loops, loops_all(&late->loops));
}

// Bands cut a global phase into many, which a stage is free to move between.
static bool may_meet(const Schedule *schedule, int early, int late) {
  SchedulePhase a = schedule->phases.items[early], b = schedule->phases.items[late];
  return early == late || (a.kind == PHASE_CONCURRENT && b.kind == PHASE_CONCURRENT && a.setup == b.setup);
}

static bool try_merge(Merger *merger, const Stage *early, const Stage *late, Stage *merged) {
  const Schedule *schedule = merger->schedule;
  if (!may_meet(schedule, early->phase, late->phase) || early->chain != late->chain || late->tiled ||
      early->stores.items[0].mode == STORE_SCATTER || late->stores.items[0].mode == STORE_SCATTER)
    return false;
  for (int i = stage_access_count(early) - 1; i >= 0; i--) {
    for (ExprId load = 0; stage_access(early, i)->region != NO_REGION && load < late->exprs.count; load++) {
      if (!could_anchor(schedule, early, i, late, load) || !walks_all_loops(late, stage_access(late, load)))
        continue;
      arena_empty(merger->scratch);
      Pairing pairing = {stage_copy(merger->scratch, early), stage_copy(merger->scratch, late), i, load, {0}};
      Mask paired;
      if (pair_loops(&pairing, &paired) && agree_on_reductions(&pairing, paired) &&
          join_bodies(merger, &pairing) && within_limits(&pairing.early) &&
          !bars_streaming(merger, &pairing.early) &&
          elapsed(schedule, &pairing.early) <=
              elapsed(schedule, early) + elapsed(schedule, late) + wait_saved(schedule, late)) {
        *merged = stage_copy(schedule->arena, &pairing.early);
        return true;
      }
    }
  }
  return false;
}

// ---- Choosing partners

static int latest_writer(const Merger *merger, int reader) {
  const Stage *stage = &merger->schedule->stages.items[reader];
  int latest = -1;
  for (int i = 0; i < stage->exprs.count; i++) {
    RegionId region = stage_reads(stage, i);
    for (int w = 0; region != NO_REGION && w < merger->writers[region].count; w++) {
      int writer = survivor_of(merger, merger->writers[region].items[w]);
      latest = writer < reader ? MAX(latest, writer) : latest;
    }
  }
  return latest;
}

static bool read_between(const Merger *merger, int writer, int end) {
  const Stage *stage = &merger->schedule->stages.items[writer];
  for (int i = 0; i < stage->stores.count; i++) {
    RegionId region = stage->stores.items[i].access.region;
    for (; region != NO_REGION; region = region_parent(merger->schedule, region)) {
      for (int r = 0; r < merger->readers[region].count; r++) {
        int reader = survivor_of(merger, merger->readers[region].items[r]);
        if (reader > writer && reader < end)
          return true;
      }
    }
  }
  return false;
}

// The late stage moves up if its other inputs are ready by then; else the early one moves down, if no stage
// between them needs it. Gives the place of the merged stage, or `late` and false.
static bool merge_pair(Merger *merger, int early, int *late) {
  Stage *stages = merger->schedule->stages.items, merged;
  if (early >= *late)
    return false;
  bool moves_up = latest_writer(merger, *late) <= early;
  if ((!moves_up && read_between(merger, early, *late)) ||
      !try_merge(merger, &stages[early], &stages[*late], &merged))
    return false;
  int kept = moves_up ? early : *late, dropped = moves_up ? *late : early;
  merged.phase = stages[kept].phase;
  stages[kept] = merged;
  stages[dropped].stores.count = 0;
  merger->survivor[dropped] = *late = kept;
  return true;
}

static bool merge_with_any(Merger *merger, int *late) {
  const Stage *stage = &merger->schedule->stages.items[*late];
  for (int siblings = 0; siblings <= 1; siblings++) {
    for (int i = 0; i < stage->exprs.count; i++) {
      RegionId region = stage_reads(stage, i);
      // A scalar that every stage reads, such as a learning rate, pairs no loops.
      bool pairs = siblings ? walks_all_loops(stage, stage_access(stage, i)) : region != NO_REGION;
      const StageList *list = !pairs ? NULL : &(siblings ? merger->readers : merger->writers)[region];
      for (int n = list ? list->count - 1 : -1; n >= 0 && n >= list->count - SIBLING_REACH; n--) {
        int early = survivor_of(merger, list->items[n]);
        if ((!siblings || *late - early <= SIBLING_REACH) && merge_pair(merger, early, late))
          return true;
      }
    }
  }
  return false;
}

static void enrol(Merger *merger, Arena *arena, int index) {
  const Stage *stage = &merger->schedule->stages.items[index];
  merger->survivor[index] = index;
  for (int i = 0; i < stage_access_count(stage); i++)
    if (stage_reads(stage, i) != NO_REGION)
      VECTOR_PUSH(arena, merger->readers[stage_reads(stage, i)], index);
  RegionId region = stage->stores.items[0].access.region;
  for (; region != NO_REGION; region = region_parent(merger->schedule, region))
    VECTOR_PUSH(arena, merger->writers[region], index);
}

void merge_stages(Schedule *schedule) {
  g_autoptr(Arena) tables = arena_create();
  g_autoptr(Arena) scratch = arena_create();
  Merger merger = {schedule, scratch, ARENA_NEW(tables, int, schedule->stages.count),
                   ARENA_NEW(tables, StageList, schedule->regions.count),
                   ARENA_NEW(tables, StageList, schedule->regions.count)};
  for (int index = 0; index < schedule->stages.count; index++) {
    enrol(&merger, tables, index);
    for (int place = index; merge_with_any(&merger, &place);)
      continue;
  }
  drop_unread_stores(schedule);
}
