// Lowers one stage: orders its loops, cuts them into blocks and tasks, and emits its reductions or its tiles.
#include "compiler/lower/emitter.h"
#include "compiler/lower/lower.h"

enum {
  TILE_ROW_COUNTER = MAX_LOOPS,
  TASKS_PER_WORKER = 8, // enough for an even finish
  CYCLES_PER_TASK = 4000,
};

typedef struct {
  int count;
  int loops[MAX_LOOPS];
} Order;

static void append_loops(Order *order, Mask which) {
  for (int loop = 0; loop < MAX_LOOPS; loop++)
    if (mask_has(which, loop))
      order->loops[order->count++] = loop;
}

static Blocks full_blocks_and_rest(int64_t extent, int64_t size) {
  Blocks blocks = {0};
  int64_t full = extent / size;
  if (full)
    blocks.runs[blocks.count++] = (Run){0, full, size, size, 0};
  if (extent % size)
    blocks.runs[blocks.count++] = (Run){full, full + 1, extent % size, size, 0};
  return blocks;
}

// Blocks that differ by one at most, since a very short tile would leave the multipliers idle.
static Blocks even_blocks(int64_t extent, int64_t size) {
  int64_t count = divide_up(extent, size), tall = count - (count * size - extent);
  Blocks blocks = {1, {{0, tall, size, size, 0}}};
  if (tall < count)
    blocks.runs[blocks.count++] = (Run){tall, count, size - 1, size - 1, tall};
  return blocks;
}

static int64_t block_count(const Emitter *emitter, int loop) {
  const Blocks *blocks = &emitter->blocks[loop];
  return blocks->runs[blocks->count - 1].end;
}

static void cut_into_blocks(Emitter *emitter) {
  Mapping mapping = emitter->mapping;
  for (int loop = 0; loop < emitter->stage->loops.count; loop++) {
    int64_t extent = emitter->stage->loops.extent[loop];
    int64_t size = loop == mapping.vector_loop ? mapping.replicas * emitter->schedule->target.lanes : 1;
    emitter->blocks[loop] =
        loop == mapping.row_loop ? even_blocks(extent, mapping.rows) : full_blocks_and_rest(extent, size);
    emitter->position[loop] = affine_counter(loop);
  }
}

// The outermost loops become tasks: on a GPU all of them, on a CPU as few as share the work out.
static void choose_tasks(Emitter *emitter, const Order *order) {
  const Schedule *schedule = emitter->schedule;
  int64_t wanted = INT64_MAX;
  if (schedule->phases.items[emitter->stage->phase].kind == PHASE_PARTITIONED)
    wanted = 1;
  else if (schedule->target.dialect == DIALECT_C)
    wanted = MIN((int64_t)emitter->mapping.cycles / CYCLES_PER_TASK,
                 (int64_t)TASKS_PER_WORKER * schedule->target.workers);
  for (int i = 0; i < order->count && kernel_task_count(&emitter->kernel) < wanted; i++) {
    TaskDigit digit = {order->loops[i], block_count(emitter, order->loops[i])};
    if (digit.extent > 1)
      VECTOR_PUSH(emitter->arena, emitter->kernel.digits, digit);
  }
}

// ---- Stages of plain loops

// A vector loop of a single block needs no loop. Opening it first lets what depends on it alone move out of
// all the others, and keeps a short row in registers from one pass to the next.
static Mask opened_first(const Emitter *emitter) {
  int loop = emitter->mapping.vector_loop;
  return loop != NO_LOOP && block_count(emitter, loop) == 1 ? mask_of(loop) : 0;
}

static Order loops_in_order(const Emitter *emitter, Mask which) {
  Mask vector = mask_or_none(emitter->mapping.vector_loop);
  Order order = {0};
  append_loops(&order, which & opened_first(emitter));
  append_loops(&order, which & ~vector);
  append_loops(&order, which & vector & ~opened_first(emitter));
  return order;
}

static bool folds_lanes(const Emitter *emitter) {
  return emitter->stage->loops.reduced & mask_or_none(emitter->mapping.vector_loop);
}

static bool is_being_reduced(const Emitter *emitter, ExprId id) {
  return emitter->stage->exprs.items[id].kind == EXPR_REDUCE &&
         emitter->dependences[id].pass == emitter->finished_passes + 1;
}

static void emit_pass_body(Emitter *emitter) {
  for (int replica = 0; replica < emit_replicas(emitter); replica++) {
    for (ExprId id = 0; id < emitter->stage->exprs.count; id++) {
      if (!is_being_reduced(emitter, id))
        continue;
      const Expr *expr = &emitter->stage->exprs.items[id];
      CombinerInfo combiner = COMBINER_INFO[expr->combiner];
      Value term = emit_value(emitter, expr->operands[0], replica);
      int lanes = emit_lanes(emitter, replica);
      if (folds_lanes(emitter) && lanes < emitter->schedule->target.lanes)
        term = emit(emitter,
                    (Instruction){OPCODE_KEEP, 1, {term}, .constant = combiner.identity, {.lanes = lanes}});
      emit(emitter,
           (Instruction){OPCODE_ACCUMULATE, 2, {emitter->values[id][replica], term}, .op = combiner.op});
    }
    emit_stores(emitter, emitter->finished_passes, replica);
  }
}

static void fold_accumulators(Emitter *emitter, ExprId id, int count) {
  Combiner combiner = emitter->stage->exprs.items[id].combiner;
  Value *values = emitter->values[id];
  for (int gap = 1; gap < count; gap *= 2)
    for (int i = 0; i + gap < count; i += 2 * gap)
      values[i] = emit_apply(emitter, COMBINER_INFO[combiner].op, values[i], values[i + gap]);
  values[0] = emit(emitter, (Instruction){OPCODE_FOLD, 1, {values[0]}, .combiner = combiner});
}

static void emit_pass(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  int accumulators = folds_lanes(emitter) ? emitter->mapping.replicas : emit_replicas(emitter);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    Instruction start = {OPCODE_ACCUMULATOR,
                         .constant = COMBINER_INFO[stage->exprs.items[id].combiner].identity};
    for (int replica = 0; is_being_reduced(emitter, id) && replica < accumulators; replica++)
      emitter->values[id][replica] = emit(emitter, start);
  }
  Order order = loops_in_order(emitter, stage->loops.reduced & ~emitter->open);
  emit_loops(emitter, order.loops, order.count, emit_pass_body);
  for (ExprId id = 0; id < stage->exprs.count && folds_lanes(emitter); id++)
    if (is_being_reduced(emitter, id))
      fold_accumulators(emitter, id, accumulators);
}

static int count_passes(const Emitter *emitter) {
  const Stage *stage = emitter->stage;
  int passes = 0;
  for (int i = 0; i < stage->stores.count; i++) {
    const Store *store = &stage->stores.items[i];
    passes = MAX(passes, emitter->dependences[store->value].pass + stage_stores_inside(stage, store));
  }
  return passes;
}

static void emit_point(Emitter *emitter) {
  for (int passes = count_passes(emitter); emitter->finished_passes < passes; emitter->finished_passes++)
    emit_pass(emitter);
  for (int replica = 0; replica < emit_replicas(emitter); replica++)
    emit_stores(emitter, AFTER_ALL_PASSES, replica);
  emitter->finished_passes = 0;
}

static Order order_plain_loops(const Emitter *emitter) {
  const Loops *loops = &emitter->stage->loops;
  return loops_in_order(emitter, (loops_all(loops) & ~loops->reduced) | opened_first(emitter));
}

// ---- Tiled stages

static Value emit_tile_product(Emitter *emitter, int rows) {
  Factors factors = stage_factors(emitter->stage);
  int row_loop = emitter->mapping.row_loop, vectors = emit_replicas(emitter);
  TileProduct *product = ARENA_NEW(emitter->arena, TileProduct, 1);
  product->rows = rows;
  product->vectors = vectors;
  product->row = emit_address(emitter, factors.row, 0);
  product->column = emit_address(emitter, factors.column, 0);
  product->column.lanes = emit_lanes(emitter, vectors - 1);
  product->row_stride = row_loop == NO_LOOP ? 0 : factors.row->address.step[row_loop];
  product->sum = emitter->stage->loops;
  return emit(emitter, (Instruction){OPCODE_TILE_PRODUCT, .product = product});
}

static void emit_tile(Emitter *emitter) {
  int row_loop = emitter->mapping.row_loop, rows = row_loop == NO_LOOP ? 1 : (int)emitter->size[row_loop];
  Value tile = emit_tile_product(emitter, rows);

  // The epilogue loops over the tile's rows, so its code does not grow with them.
  emit_invariants(emitter);
  Value loop = emit_loop(emitter, TILE_ROW_COUNTER, 0, rows);
  if (row_loop != NO_LOOP)
    emitter->position[row_loop].step[TILE_ROW_COUNTER] = 1;
  Value *sums = emitter->values[stage_factors(emitter->stage).sum];
  for (int replica = 0; replica < emit_replicas(emitter); replica++) {
    sums[replica] = emit(
        emitter,
        (Instruction){
            OPCODE_TILE_VECTOR, 1, {tile}, .vector = replica, {.offset = affine_counter(TILE_ROW_COUNTER)}});
    emit_stores(emitter, AFTER_ALL_PASSES, replica);
  }
  emit_end(emitter, loop);
  if (row_loop != NO_LOOP)
    emitter->position[row_loop].step[TILE_ROW_COUNTER] = 0;
}

// The loops of the smaller operand run inside, so that it is the one that is read again and again.
static Order order_tile_loops(const Emitter *emitter) {
  const Loops *loops = &emitter->stage->loops;
  Factors factors = stage_factors(emitter->stage);
  Mask parallel = loops_all(loops) & ~loops->reduced;
  Mask rows = parallel & ~affine_loops(&factors.column->address, loops);
  Mask columns = parallel & ~rows & ~affine_loops(&factors.row->address, loops);
  bool rows_inside = loops_trips(loops, rows) < loops_trips(loops, columns);
  Mask innermost = mask_or_none(emitter->mapping.row_loop) | mask_of(emitter->mapping.vector_loop);

  Order order = {0};
  append_loops(&order, parallel & ~rows & ~columns);
  for (int inside = 0; inside <= 1; inside++) {
    Mask side = rows_inside == inside ? rows : columns;
    append_loops(&order, side & ~innermost);
    append_loops(&order, side & innermost);
  }
  return order;
}

KernelIr lower_stage(const Schedule *schedule, const Stage *stage, Arena *arena) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  Emitter emitter = {.schedule = schedule,
                     .stage = stage,
                     .arena = arena,
                     .mapping = choose_mapping(stage, &schedule->target),
                     .dependences = dependences,
                     .values = arena_allocate(arena, stage->exprs.count, sizeof *emitter.values)};
  for (ExprId id = 0; id < stage->exprs.count; id++)
    for (int replica = 0; replica < MAX_REPLICAS; replica++)
      emitter.values[id][replica] = NO_VALUE;
  cut_into_blocks(&emitter);
  Order order = stage->tiled ? order_tile_loops(&emitter) : order_plain_loops(&emitter);
  choose_tasks(&emitter, &order);
  emit_loops(&emitter, order.loops, order.count, stage->tiled ? emit_tile : emit_point);
  kernel_verify(&emitter.kernel);
  return emitter.kernel;
}
