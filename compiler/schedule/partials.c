#include "compiler/schedule/partials.h"

#include "compiler/schedule/gpu/blocks.h"
#include "compiler/schedule/passes.h"

enum {
  UNROLLED_SHARES = 4, // combined without a loop, which lets the stage merge with any reader
  LONGEST_SUM = 4096,  // terms in one float32 accumulator: its rounding error stays near 1e-6
  SHORTEST_SUM = 32,
  CYCLES_WORTH_SHARING = 20000,
};

bool can_split_reduction(const Stage *stage) {
  return stage->loops.reduced && stage->loops.count < MAX_LOOPS &&
         stage->stores.items[0].mode != STORE_SCATTER && !stage_has_later_pass(stage);
}

// Dense, and in the order of the result.
static Affine share_address(const Stage *stage, int64_t *size) {
  const Store *result = stage->stores.items;
  while (stage_stores_inside(stage, result))
    result++;
  Affine address = {0};
  *size = 1;
  affine_lay_out(&address, size, &stage->loops, loops_all(&stage->loops) & ~stage->loops.reduced,
                 &result->access.address);
  return address;
}

static ExprId combine_shares(Arena *arena, Stage *combine, Combiner combiner, Access term, int64_t count,
                             int64_t share) {
  if (count > UNROLLED_SHARES)
    term.address.step[combine->loops.count - 1] = share;
  ExprId total = stage_reduce(arena, combine, combiner, stage_load(arena, combine, term));
  for (int64_t i = 1; i < count && count <= UNROLLED_SHARES; i++) {
    term.address.offset += share;
    total = stage_binary(arena, combine, COMBINER_INFO[combiner].op, total, stage_load(arena, combine, term));
  }
  return total;
}

// The parallel loops of a reduction, and a loop over the shares if they need one.
static Loops combining_loops(Loops loops, int64_t count) {
  for (int loop = 0; loop < loops.count; loop++)
    loops.extent[loop] = mask_has(loops.reduced, loop) ? 1 : loops.extent[loop];
  loops.reduced = 0;
  if (count > UNROLLED_SHARES) {
    g_assert(loops.count < MAX_LOOPS);
    loops.reduced = mask_of(loops.count);
    loops.extent[loops.count++] = count;
  }
  return loops;
}

Stage bare_reductions(Arena *arena, const Stage *stage) {
  Stage bare = stage_copy(arena, stage);
  bare.stores.count = 0;
  for (int i = 0; i < stage->stores.count; i++)
    if (stage_stores_inside(stage, &stage->stores.items[i]))
      bare.stores.items[bare.stores.count++] = stage->stores.items[i];
  Access nowhere = {NO_REGION, .address = share_address(stage, &(int64_t){0})};
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (stage->exprs.items[id].kind == EXPR_REDUCE)
      stage_store(arena, &bare, nowhere, id);
  stage_prune(&bare);
  return bare;
}

// The reductions, as the stage's last stores, go to the first of `count` shares that are `*share` apart.
static Stage combine_partials(Schedule *schedule, Stage *reduction, int64_t count, int64_t *share) {
  Arena *arena = schedule->arena;
  Stage whole = *reduction;
  Stage combine = {combining_loops(whole.loops, count), .phase = whole.phase, .chain = whole.chain,
                   .origin = whole.origin};
  bool varying = region_buffer(schedule, whole.stores.items[0].access.region)->varying;
  share_address(&whole, share);
  *share = round_up(*share, schedule->target.dialect == DIALECT_C ? CACHE_LINE_FLOATS : 1);

  *reduction = bare_reductions(arena, &whole);
  Store *partial = reduction->stores.items;
  for (int i = 0; i < whole.stores.count; i++)
    partial += stage_stores_inside(&whole, &whole.stores.items[i]);

  ExprId *numbers = ARENA_NEW(arena, ExprId, whole.exprs.count);
  for (ExprId id = 0; id < whole.exprs.count; id++) {
    Expr expr = whole.exprs.items[id];
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = numbers[expr.operands[i]];
    if (expr.kind == EXPR_REDUCE) {
      partial->access.region = schedule_add_buffer(schedule, *share * count, varying);
      numbers[id] = combine_shares(arena, &combine, expr.combiner, partial++->access, count, *share);
    } else {
      numbers[id] = stage_intern(arena, &combine, expr);
    }
  }
  for (int i = 0; i < whole.stores.count; i++) {
    Store store = whole.stores.items[i];
    store.value = numbers[store.value];
    if (!stage_stores_inside(&whole, &store))
      VECTOR_PUSH(arena, combine.stores, store);
  }

  stage_prune(&combine);
  stage_normalize(&combine);
  return combine;
}

Stage sum_for_each_worker(Schedule *schedule, Stage *sum, int64_t parts) {
  int64_t share;
  Stage combine = combine_partials(schedule, sum, MIN(parts, schedule->target.workers), &share);
  sum->stores.items[0].mode = STORE_PARTIAL;
  sum->stores.items[0].worker_stride = share;
  return combine;
}

Stage share_out_loops(Schedule *schedule, Stage *reduction, Mask loops, bool in_turns) {
  RegionId first_new = schedule->regions.count;
  int64_t share;
  Stage combine = combine_partials(schedule, reduction, loops_trips(&reduction->loops, loops), &share);
  for (Store *store = reduction->stores.items; store < reduction->stores.items + reduction->stores.count;
       store++) {
    if (store->access.region < first_new)
      continue;
    store->adds_turns = in_turns;
    for (int loop = 0; loop < reduction->loops.count; loop++)
      if (mask_has(loops, loop))
        store->access.address.step[loop] =
            share * loops_trips(&reduction->loops, loops & (mask_of(loop) - 1));
  }
  reduction->loops.reduced &= ~loops;
  return combine;
}

static int64_t shares_for_workers(const Schedule *schedule, const Stage *stage, Mapping mapping,
                                  int64_t terms) {
  int64_t workers = schedule->target.workers, tasks = task_count(stage, mapping);
  if (schedule->target.dialect == DIALECT_CUDA && stage->tiled) {
    bool repays_launch = mapping.cycles / (double)tasks > 2 * CYCLES_BETWEEN_LAUNCHES;
    return repays_launch ? MIN(workers / tasks, terms / SHORTEST_TILE_SUM) : 1;
  }
  if (schedule->target.dialect == DIALECT_CUDA)
    return 2 * workers * CUDA_BLOCK_THREADS / task_threads(stage, mapping) / tasks;
  if (workers == 1 || schedule->phases.items[stage->phase].kind == PHASE_PARTITIONED)
    return 1;
  return MIN((int64_t)mapping.cycles / CYCLES_WORTH_SHARING, 4 * workers) / tasks;
}

static int64_t shares_wanted(const Schedule *schedule, const Stage *stage) {
  const Loops *loops = &stage->loops;
  Mapping mapping = choose_mapping(stage, &schedule->target);
  int64_t terms = loops_trips(loops, loops->reduced) / mapping.members;
  if (loops->reduced & mask_or_none(mapping.vector_loop))
    terms /= MIN((int64_t)mapping.replicas * mapping.lanes, loops->extent[mapping.vector_loop]);
  int64_t wanted = MAX(divide_up(terms, LONGEST_SUM), shares_for_workers(schedule, stage, mapping, terms));
  return MIN(wanted, terms / SHORTEST_SUM);
}

bool split_reduction(Schedule *schedule, Stage *reduction, Stage *combine) {
  int64_t wanted = can_split_reduction(reduction) ? shares_wanted(schedule, reduction) : 1;
  int64_t terms = loops_trips(&reduction->loops, reduction->loops.reduced);
  Mask outer = 0;
  for (int loop = 0, count = reduction->loops.count; loop < count && reduction->loops.count + 1 < MAX_LOOPS;
       loop++) {
    int64_t extent = reduction->loops.extent[loop];
    int64_t factor = mask_has(reduction->loops.reduced, loop) ? nearest_divisor(extent, wanted) : 1;
    if (factor == 1 || factor == terms)
      continue;
    stage_split(reduction, (Split){loop, extent / factor});
    outer |= mask_of(loop);
    wanted /= factor;
    terms /= factor;
  }
  if (!outer)
    return false;
  *combine = share_out_loops(schedule, reduction, outer, false);
  stage_normalize(reduction);
  return true;
}

void split_reductions(Schedule *schedule) {
  const Stage *stages = schedule->stages.items;
  int count = schedule->stages.count;
  schedule->stages.items = NULL;
  schedule->stages.count = schedule->stages.capacity = 0;
  for (int i = 0; i < count; i++) {
    Stage stage = stages[i], combine;
    for (; split_reduction(schedule, &stage, &combine); stage = combine)
      VECTOR_PUSH(schedule->arena, schedule->stages, stage);
    VECTOR_PUSH(schedule->arena, schedule->stages, stage);
  }
}
