// Lowers one stage: orders its loops, cuts them into blocks and tasks, and emits its reductions or its tiles.
#include "compiler/lower/lower.h"
#include "compiler/lower/tile.h"
#include "compiler/schedule/gpu/blocks.h"

enum {
  TASKS_PER_WORKER = 8, // enough for an even finish
  CYCLES_PER_TASK = 4000,
  BLOCKS_PER_WORKER = 16,
};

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

static void cut_into_blocks(Emitter *emitter) {
  Mapping mapping = emitter->mapping;
  for (int loop = 0; loop < emitter->stage->loops.count; loop++) {
    int64_t extent = emitter->stage->loops.extent[loop];
    int64_t size = loop == mapping.vector_loop ? mapping.replicas * emitter->mapping.lanes : 1;
    bool even =
        loop == mapping.row_loop && emitter->stage->tiled && emitter->schedule->target.dialect == DIALECT_C;
    emitter->blocks[loop] =
        (even ? even_blocks : full_blocks_and_rest)(extent, loop == mapping.row_loop ? mapping.rows : size);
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
    TaskDigit digit = {order->loops[i], emit_block_count(emitter, order->loops[i])};
    if (digit.extent > 1)
      VECTOR_PUSH(emitter->arena, emitter->kernel.digits, digit);
  }
}

// ---- Stages of plain loops

// A vector loop of a single block needs no loop. Opening it first lets what depends on it alone move out of
// all the others, and keeps a short row in registers from one pass to the next.
static Mask opened_first(const Emitter *emitter) {
  int loop = emitter->mapping.vector_loop;
  return loop != NO_LOOP && emit_block_count(emitter, loop) == 1 ? mask_of(loop) : 0;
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
      if (folds_lanes(emitter) && lanes < emitter->mapping.lanes)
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

static void finish_reduction(Emitter *emitter, ExprId id, int accumulators) {
  if (folds_lanes(emitter))
    fold_accumulators(emitter, id, accumulators);
  Value *values = emitter->values[id];
  Combiner combiner = emitter->stage->exprs.items[id].combiner;
  for (int i = 0; emitter->mapping.members > 1 && i < (folds_lanes(emitter) ? 1 : accumulators); i++)
    values[i] = emit(emitter, (Instruction){OPCODE_FOLD_TEAM, 1, {values[i]}, .combiner = combiner});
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
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (is_being_reduced(emitter, id))
      finish_reduction(emitter, id, accumulators);
}

static void emit_point(Emitter *emitter) {
  for (int passes = stage_passes(emitter->stage, emitter->dependences); emitter->finished_passes < passes;
       emitter->finished_passes++)
    emit_pass(emitter);
  for (int replica = 0; replica < emit_replicas(emitter); replica++)
    emit_stores(emitter, AFTER_ALL_PASSES, replica);
  emitter->finished_passes = 0;
}

static Order order_plain_loops(const Emitter *emitter) {
  const Loops *loops = &emitter->stage->loops;
  return loops_in_order(emitter, (loops_all(loops) & ~loops->reduced) | opened_first(emitter));
}

// ---- The stage

static void lay_over_blocks(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  KernelIr *kernel = &emitter->kernel;
  kernel->task_threads = task_threads(stage, emitter->mapping);
  kernel->scratch_floats = scratch_floats(stage, emitter->mapping);
  int64_t needed = divide_up(kernel_task_count(kernel), CUDA_BLOCK_THREADS / kernel->task_threads);
  kernel->blocks =
      stage->chain ? 1 : MIN(needed, (int64_t)BLOCKS_PER_WORKER * emitter->schedule->target.workers);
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
  emitter.kernel =
      (KernelIr){.lanes = emitter.mapping.lanes, .members = emitter.mapping.members, .task_threads = 1};
  cut_into_blocks(&emitter);
  Order order = stage->tiled ? order_tile_loops(&emitter) : order_plain_loops(&emitter);
  choose_tasks(&emitter, &order);
  if (schedule->target.dialect == DIALECT_CUDA)
    lay_over_blocks(&emitter);
  EmitBody *plain = emitter.mapping.row_loop == NO_LOOP ? emit_point : emit_transposed_tile;
  emit_loops(&emitter, order.loops, order.count, stage->tiled ? emit_tile : plain);
  kernel_verify(&emitter.kernel);
  return emitter.kernel;
}
