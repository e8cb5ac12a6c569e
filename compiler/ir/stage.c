#include "compiler/ir/stage.h"

#include <assert.h>
#include <math.h>
#include <string.h>

RegionId schedule_add_buffer(Schedule *schedule, int64_t size, bool varying) {
  Buffer buffer = {.size = size, .variable = NO_VARIABLE, .replaces = NO_VARIABLE, .varying = varying};
  Region whole = {VECTOR_PUSH(schedule->arena, schedule->buffers, buffer), NO_REGION};
  return VECTOR_PUSH(schedule->arena, schedule->regions, whole);
}

bool region_contains(const Schedule *schedule, RegionId outer, RegionId inner) {
  while (inner != NO_REGION && inner != outer)
    inner = region_parent(schedule, inner);
  return inner != NO_REGION;
}

static int compare_phases(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED) {
  return ((const Stage *)a)->phase - ((const Stage *)b)->phase;
}

void schedule_sort(Schedule *schedule) {
  int kept = 0;
  for (int i = 0; i < schedule->stages.count; i++)
    if (schedule->stages.items[i].stores.count > 0)
      schedule->stages.items[kept++] = schedule->stages.items[i];
  schedule->stages.count = kept;
  g_qsort_with_data(schedule->stages.items, kept, sizeof(Stage), compare_phases, NULL);
}

int schedule_phase_end(const Schedule *schedule, int first) {
  int end = first;
  while (end < schedule->stages.count &&
         schedule->stages.items[end].phase == schedule->stages.items[first].phase)
    end++;
  return end;
}

int schedule_chain_end(const Schedule *schedule, int first) {
  const Stage *stages = schedule->stages.items;
  int end = first + 1;
  while (end < schedule->stages.count && stages[first].chain && stages[end].chain == stages[first].chain)
    end++;
  return end;
}

static bool same_access(const Access *a, const Access *b) {
  return a->region == b->region && a->phase_stride == b->phase_stride &&
         memcmp(a->part_stride, b->part_stride, sizeof a->part_stride) == 0 && a->row_count == b->row_count &&
         a->row_stride == b->row_stride && affine_equal(&a->address, &b->address);
}

static bool same_expr(const Expr *a, const Expr *b) {
  return a->kind == b->kind && a->op == b->op && a->combiner == b->combiner &&
         a->operand_count == b->operand_count &&
         memcmp(a->operands, b->operands, a->operand_count * sizeof(ExprId)) == 0 &&
         a->constant == b->constant && signbit(a->constant) == signbit(b->constant) &&
         same_access(&a->access, &b->access);
}

ExprId stage_intern(Arena *arena, Stage *stage, Expr expr) {
  if (expr.kind != EXPR_LOAD)
    expr.access.region = NO_REGION;
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (same_expr(&stage->exprs.items[id], &expr))
      return id;
  return VECTOR_PUSH(arena, stage->exprs, expr);
}

ExprId stage_constant(Arena *arena, Stage *stage, double value) {
  return stage_intern(arena, stage, (Expr){EXPR_CONSTANT, .constant = value});
}

ExprId stage_load(Arena *arena, Stage *stage, Access access) {
  return stage_intern(arena, stage, (Expr){EXPR_LOAD, .access = access});
}

ExprId stage_binary(Arena *arena, Stage *stage, ScalarOp op, ExprId a, ExprId b) {
  return stage_intern(arena, stage, (Expr){EXPR_APPLY, op, .operand_count = 2, .operands = {a, b}});
}

ExprId stage_reduce(Arena *arena, Stage *stage, Combiner combiner, ExprId value) {
  if (!(stage->loops.reduced & loops_all(&stage->loops)))
    return value;
  return stage_intern(arena, stage,
                      (Expr){EXPR_REDUCE, .combiner = combiner, .operand_count = 1, .operands = {value}});
}

void stage_store(Arena *arena, Stage *stage, Access access, ExprId value) {
  VECTOR_PUSH(arena, stage->stores, (Store){STORE_ASSIGN, access, value, .row = NO_EXPR});
}

Stage stage_copy(Arena *arena, const Stage *stage) {
  Stage copy = *stage;
  copy.exprs.items = arena_copy(arena, stage->exprs.items, stage->exprs.count, sizeof(Expr));
  copy.exprs.capacity = stage->exprs.count;
  copy.stores.items = arena_copy(arena, stage->stores.items, stage->stores.count, sizeof(Store));
  copy.stores.capacity = stage->stores.count;
  return copy;
}

RegionId stage_reads(const Stage *stage, int i) {
  bool only_writes =
      i >= stage->exprs.count && stage->stores.items[i - stage->exprs.count].mode != STORE_SCATTER;
  return only_writes ? NO_REGION : stage_access(stage, i)->region;
}

int stage_split(Stage *stage, Split split) {
  int inner = loops_split(&stage->loops, split);
  for (int i = 0; i < stage_access_count(stage); i++)
    affine_split(&stage_access(stage, i)->address, split, inner);
  return inner;
}

void stage_renumber(Stage *stage, const int *numbers, Loops loops) {
  for (int i = 0; i < stage_access_count(stage); i++) {
    if (i < stage->exprs.count && stage->exprs.items[i].kind == EXPR_APPLY)
      continue;
    Affine *address = &stage_access(stage, i)->address, moved = {.offset = address->offset};
    for (int loop = 0; loop < stage->loops.count; loop++)
      if (numbers[loop] != NO_LOOP)
        moved.step[numbers[loop]] = address->step[loop];
    *address = moved;
  }
  stage->loops = loops;
}

static void settle_reduced_loops(Stage *stage) {
  int inside = 0;
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (stage->exprs.items[id].kind == EXPR_REDUCE)
      return;
  for (int i = 0; i < stage->stores.count; i++)
    inside += stage_stores_inside(stage, &stage->stores.items[i]);
  stage->tiled = false;
  if (inside > 0 && (inside < stage->stores.count || stage->stores.items[0].mode == STORE_SCATTER))
    return;
  for (int loop = 0; loop < stage->loops.count && inside == 0; loop++)
    stage->loops.extent[loop] = mask_has(stage->loops.reduced, loop) ? 1 : stage->loops.extent[loop];
  stage->loops.reduced = 0;
}

void stage_prune(Stage *stage) {
  g_autofree bool *needed = g_new0(bool, stage->exprs.count);
  g_autofree ExprId *numbers = g_new0(ExprId, stage->exprs.count);
  for (int i = 0; i < stage->stores.count; i++) {
    needed[stage->stores.items[i].value] = true;
    if (stage->stores.items[i].row != NO_EXPR)
      needed[stage->stores.items[i].row] = true;
  }
  for (ExprId id = stage->exprs.count - 1; id >= 0; id--)
    for (int i = 0; needed[id] && i < stage->exprs.items[id].operand_count; i++)
      needed[stage->exprs.items[id].operands[i]] = true;

  int kept = 0;
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    if (!needed[id])
      continue;
    Expr expr = stage->exprs.items[id];
    for (int i = 0; i < expr.operand_count; i++)
      expr.operands[i] = numbers[expr.operands[i]];
    numbers[id] = kept;
    stage->exprs.items[kept++] = expr;
  }
  stage->exprs.count = kept;
  for (int i = 0; i < stage->stores.count; i++) {
    Store *store = &stage->stores.items[i];
    store->value = numbers[store->value];
    store->row = store->row == NO_EXPR ? NO_EXPR : numbers[store->row];
  }
  settle_reduced_loops(stage);
}

static bool walk_as_one(const Stage *stage, int outer, int inner) {
  const Loops *loops = &stage->loops;
  if (outer == inner || loops->extent[outer] == 1 || loops->extent[inner] == 1 ||
      mask_has(loops->reduced, outer) != mask_has(loops->reduced, inner))
    return false;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const Affine *address = &stage_access(stage, i)->address;
    if (address->step[outer] != address->step[inner] * loops->extent[inner])
      return false;
  }
  return true;
}

static void join_loops(Stage *stage) {
  Loops *loops = &stage->loops;
  for (int inner = 0; inner < loops->count; inner++) {
    for (int outer = 0; outer < loops->count; outer++) {
      if (walk_as_one(stage, outer, inner)) {
        loops->extent[inner] *= loops->extent[outer];
        loops->extent[outer] = 1;
        outer = -1;
      }
    }
  }
}

// The stores decide the order of the parallel loops, and the main load that of the reduced ones.
static bool runs_outside(const Stage *stage, const Access *main_load, int a, int b) {
  bool reduced = mask_has(stage->loops.reduced, a);
  if (reduced != mask_has(stage->loops.reduced, b))
    return !reduced;
  const Access *guide = reduced ? main_load : &stage->stores.items[0].access;
  return guide && ABS(guide->address.step[a]) > ABS(guide->address.step[b]);
}

void stage_normalize(Stage *stage) {
  join_loops(stage);
  const Access *main_load = stage->tiled ? stage_factors(stage).row : stage_main_load(stage);
  int order[MAX_LOOPS], numbers[MAX_LOOPS];
  Loops sorted = {0};
  for (int loop = 0; loop < stage->loops.count; loop++) {
    numbers[loop] = NO_LOOP;
    if (stage->loops.extent[loop] == 1)
      continue;
    int at = sorted.count++;
    for (; at > 0 && runs_outside(stage, main_load, loop, order[at - 1]); at--)
      order[at] = order[at - 1];
    order[at] = loop;
  }
  for (int at = 0; at < sorted.count; at++) {
    numbers[order[at]] = at;
    sorted.extent[at] = stage->loops.extent[order[at]];
    sorted.reduced |= mask_has(stage->loops.reduced, order[at]) ? mask_of(at) : 0;
  }
  stage_renumber(stage, numbers, sorted);
}

const Access *stage_main_load(const Stage *stage) {
  const Access *main_load = NULL;
  int64_t most = 0;
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    const Expr *expr = &stage->exprs.items[id];
    int64_t trips = loops_trips(&stage->loops, affine_loops(&expr->access.address, &stage->loops));
    if (expr->kind == EXPR_LOAD &&
        (!main_load || trips > most || (trips == most && expr->access.region > main_load->region))) {
      main_load = &expr->access;
      most = trips;
    }
  }
  return main_load;
}

Factors stage_factors(const Stage *stage) {
  const Expr *exprs = stage->exprs.items;
  ExprId sum = 0;
  while (exprs[sum].kind != EXPR_REDUCE)
    sum++;
  const Expr *product = &exprs[exprs[sum].operands[0]];
  assert(product->kind == EXPR_APPLY && (product->op == SCALAR_MUL || product->op == SCALAR_DOT));
  return (Factors){sum, &exprs[product->operands[0]].access, &exprs[product->operands[1]].access,
                   product->op};
}

Dependence *stage_dependences(const Stage *stage) {
  Dependence *all = g_new0(Dependence, stage->exprs.count);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    const Expr *expr = &stage->exprs.items[id];
    Dependence own = {affine_loops(&expr->access.address, &stage->loops), 0};
    for (int i = 0; i < expr->operand_count; i++) {
      own.loops |= all[expr->operands[i]].loops;
      own.pass = MAX(own.pass, all[expr->operands[i]].pass);
    }
    all[id] = expr->kind == EXPR_REDUCE ? (Dependence){own.loops & ~stage->loops.reduced, own.pass + 1} : own;
  }
  return all;
}

bool stage_stores_inside(const Stage *stage, const Store *store) {
  return store->mode == STORE_SCATTER ||
         (affine_loops(&store->access.address, &stage->loops) & stage->loops.reduced);
}

int stage_passes(const Stage *stage, const Dependence *dependences) {
  int passes = 0;
  for (int i = 0; i < stage->stores.count; i++) {
    const Store *store = &stage->stores.items[i];
    passes = MAX(passes, dependences[store->value].pass + stage_stores_inside(stage, store));
  }
  return passes;
}

bool stage_has_later_pass(const Stage *stage) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  return stage_passes(stage, dependences) > 1;
}

int64_t stage_flops(const Stage *stage) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  int64_t flops = 0;
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    ExprKind kind = stage->exprs.items[id].kind;
    int each = kind == EXPR_APPLY && stage->exprs.items[id].op == SCALAR_DOT ? 3 : 1;
    if (kind == EXPR_APPLY || kind == EXPR_REDUCE)
      flops += each * loops_trips(&stage->loops,
                                  dependences[id].loops | (kind == EXPR_REDUCE ? stage->loops.reduced : 0));
  }
  return stage->chain ? flops * digits_parts(&stage->chain->parts) : flops;
}

int64_t access_floats(const Stage *stage, const Access *access) {
  int64_t lowest, highest, trips = loops_trips(&stage->loops, affine_loops(&access->address, &stage->loops));
  affine_range(&access->address, &stage->loops, &lowest, &highest);
  // A window reaches elements more than once, but no more of them than its range holds.
  return access->region == NO_REGION ? 0 : MIN(trips, highest - lowest + 1);
}

static int64_t floats_reached(const Stage *stage, const Access *access, bool all_parts) {
  int64_t reached = access_floats(stage, access);
  for (int digit = 0; all_parts && digit < stage->chain->parts.count; digit++)
    reached *= access->part_stride[digit] ? stage->chain->parts.extent[digit] : 1;
  return reached;
}

int64_t stage_bytes(const Schedule *schedule, const Stage *stage) {
  // A GPU runs a chain's parts in one launch. On a CPU each band is a call, which reaches its operands anew.
  bool one_launch = stage->chain && schedule->target.dialect == DIALECT_CUDA;
  int64_t floats = 0, calls = stage->chain && !one_launch ? digits_parts(&stage->chain->parts) : 1;
  for (int i = 0; i < stage_access_count(stage); i++) {
    const Access *access = stage_access(stage, i);
    if (access->region == NO_REGION || region_buffer(schedule, access->region)->on_chip)
      continue;
    // Loads of one buffer, such as a matrix and its transpose, reach no more than all of it between them.
    int64_t unread = region_buffer(schedule, access->region)->size;
    for (int earlier = 0; i < stage->exprs.count && earlier < i; earlier++)
      if (stage_access(stage, earlier)->region == access->region)
        unread -= floats_reached(stage, stage_access(stage, earlier), one_launch);
    bool reads_too = i >= stage->exprs.count && stage->stores.items[i - stage->exprs.count].adds_turns;
    floats += CLAMP(unread, 0, floats_reached(stage, access, one_launch)) * (1 + reads_too);
  }
  return calls * floats * (int64_t)sizeof(float);
}
