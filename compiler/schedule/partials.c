#include "compiler/schedule/partials.h"

#include "compiler/schedule/cost.h"
#include "compiler/schedule/passes.h"

enum {
  UNROLLED_SHARES = 4, // combined without a loop, which lets the stage merge with any reader
  LONGEST_SUM = 4096,  // terms in one float32 accumulator: its rounding error stays near 1e-6
  SHORTEST_SUM = 32,
  CYCLES_WORTH_SHARING = 20000,
};

Stage combine_partials(Schedule *schedule, Stage *reduction, int64_t count, int64_t *share) {
  Arena *arena = schedule->arena;
  Store *store = &reduction->stores.items[0];
  Combiner combiner = reduction->exprs.items[store->value].combiner;
  Stage combine = {.phase = reduction->phase, .origin = reduction->origin};

  // Normalized loops follow the store's strides, so the shares are laid out like the result.
  Access partial = {0};
  int64_t size = 1;
  combine.loops.count = __builtin_popcount(loops_all(&reduction->loops) & ~reduction->loops.reduced);
  for (int loop = combine.loops.count - 1; loop >= 0; loop--) {
    partial.address.step[loop] = size;
    size *= combine.loops.extent[loop] = reduction->loops.extent[loop];
  }
  *share = divide_up(size, CACHE_LINE_FLOATS) * CACHE_LINE_FLOATS;
  partial.region =
      schedule_add_buffer(schedule, *share * count, region_buffer(schedule, store->access.region)->varying);

  Access term = partial;
  if (count > UNROLLED_SHARES) {
    combine.loops.reduced = mask_of(combine.loops.count);
    term.address.step[combine.loops.count] = *share;
    combine.loops.extent[combine.loops.count++] = count;
  }
  ExprId total = stage_reduce(arena, &combine, combiner, stage_load(arena, &combine, term));
  for (int64_t i = 1; i < count && count <= UNROLLED_SHARES; i++) {
    term.address.offset += *share;
    total =
        stage_binary(arena, &combine, COMBINER_INFO[combiner].op, total, stage_load(arena, &combine, term));
  }
  VECTOR_PUSH(arena, combine.stores, *store);
  combine.stores.items[0].value = total;
  *store = (Store){STORE_ASSIGN, partial, store->value, .row = NO_EXPR};
  return combine;
}

static int64_t shares_wanted(const Schedule *schedule, const Stage *stage) {
  const Loops *loops = &stage->loops;
  Mapping mapping = choose_mapping(stage, &schedule->target);
  if (mapping.vector_loop == NO_LOOP)
    return 1;
  int64_t at_once =
      MIN((int64_t)mapping.replicas * schedule->target.lanes, loops->extent[mapping.vector_loop]);
  int64_t terms = loops_trips(loops, loops->reduced),
          tasks = loops_trips(loops, ~loops->reduced) / mapping.rows;
  *(mask_has(loops->reduced, mapping.vector_loop) ? &terms : &tasks) /= at_once;

  int64_t wanted = divide_up(terms, LONGEST_SUM);
  if (schedule->phases.items[stage->phase].kind == PHASE_CONCURRENT && schedule->target.workers > 1) {
    int64_t worthwhile =
        MIN((int64_t)mapping.cycles / CYCLES_WORTH_SHARING, 4 * (int64_t)schedule->target.workers);
    wanted = MAX(wanted, worthwhile / MAX(tasks, 1));
  }
  return MIN(wanted, terms / SHORTEST_SUM);
}

// The divisor of `extent` that is nearest to `wanted` by ratio.
static int64_t nearest_divisor(int64_t extent, int64_t wanted) {
  int64_t below = MIN(wanted, extent), above = below;
  while (extent % below != 0)
    below--;
  while (extent % above != 0 && above * below < wanted * wanted)
    above++;
  return extent % above == 0 && above * below <= wanted * wanted ? above : below;
}

typedef struct {
  int64_t factor[MAX_LOOPS]; // the shares that each loop is cut into
  int64_t count;
} Shares;

static Shares choose_shares(const Loops *loops, int64_t wanted) {
  Shares shares = {.count = 1};
  int room = MAX_LOOPS - loops->count;
  for (int loop = 0; loop < loops->count; loop++) {
    bool cut = mask_has(loops->reduced, loop) && wanted / shares.count > 1 && room-- > 0;
    shares.factor[loop] = cut ? nearest_divisor(loops->extent[loop], wanted / shares.count) : 1;
    shares.count *= shares.factor[loop];
  }
  return shares;
}

// Appends the stage, after the stages that it is split into.
static void split_reduction(Schedule *schedule, Stage stage) {
  bool sums = stage.loops.reduced && stage.stores.items[0].mode != STORE_SCATTER;
  Shares shares = choose_shares(&stage.loops, sums ? shares_wanted(schedule, &stage) : 1);
  if (shares.count == 1 || shares.count == loops_trips(&stage.loops, stage.loops.reduced)) {
    VECTOR_PUSH(schedule->arena, schedule->stages, stage);
    return;
  }
  int64_t stride;
  Stage combine = combine_partials(schedule, &stage, shares.count, &stride);
  for (int loop = stage.loops.count - 1; loop >= 0; loop--) {
    if (shares.factor[loop] == 1)
      continue;
    stage_split(&stage, (Split){loop, stage.loops.extent[loop] / shares.factor[loop]});
    stage.loops.reduced &= ~mask_of(loop);
    stage.stores.items[0].access.address.step[loop] = stride;
    stride *= shares.factor[loop];
  }
  stage_normalize(&stage);
  VECTOR_PUSH(schedule->arena, schedule->stages, stage);
  split_reduction(schedule, combine);
}

void split_reductions(Schedule *schedule) {
  const Stage *stages = schedule->stages.items;
  int count = schedule->stages.count;
  schedule->stages.items = NULL;
  schedule->stages.count = schedule->stages.capacity = 0;
  for (int i = 0; i < count; i++)
    split_reduction(schedule, stages[i]);
}
