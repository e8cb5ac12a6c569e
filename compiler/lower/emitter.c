#include "compiler/lower/emitter.h"

#include <string.h>

Value emit(Emitter *emitter, Instruction instruction) {
  return VECTOR_PUSH(emitter->arena, emitter->kernel.instructions, instruction);
}

Value emit_apply(Emitter *emitter, ScalarOp op, Value a, Value b) {
  return emit(emitter, (Instruction){OPCODE_APPLY, 2, {a, b}, .op = op});
}

// ---- Loops

void append_loops(Order *order, Mask which) {
  for (int loop = 0; loop < MAX_LOOPS; loop++)
    if (mask_has(which, loop))
      order->loops[order->count++] = loop;
}

int64_t emit_block_count(const Emitter *emitter, int loop) {
  const Blocks *blocks = &emitter->blocks[loop];
  return blocks->runs[blocks->count - 1].end;
}

Value emit_loop(Emitter *emitter, LoopHead head) {
  return emit(emitter, (Instruction){OPCODE_LOOP, .loop = head});
}

static void forget_from(Emitter *emitter, Value first) {
  for (ExprId id = 0; id < emitter->stage->exprs.count; id++)
    for (int replica = 0; replica < MAX_REPLICAS; replica++)
      if (emitter->values[id][replica] >= first)
        emitter->values[id][replica] = NO_VALUE;
}

void emit_end(Emitter *emitter, Value loop) {
  emit(emitter, (Instruction){.opcode = OPCODE_END});
  forget_from(emitter, loop);
}

void emit_loops(Emitter *emitter, const int *order, int count, EmitBody *body) {
  if (count == 0) {
    body(emitter);
    return;
  }
  int loop = order[0];
  Sharing sharing = loop == emitter->mapping.member_loop ? TRIPS_AMONG_MEMBERS : TRIPS_SERIAL;
  if (!emitter->stage->tiled) // a tile needs all the registers
    emit_invariants(emitter);
  for (int i = 0; i < emitter->blocks[loop].count; i++) {
    Run run = emitter->blocks[loop].runs[i];
    bool counted = run.end - run.first > 1, looped = counted || kernel_task_extent(&emitter->kernel, loop);
    LoopHead head = {loop, run.first, run.end, sharing, NO_LOOP, 1};
    Value start = looped ? emit_loop(emitter, head) : emitter->kernel.instructions.count;
    emitter->position[loop] = (Affine){.offset = run.start + (counted ? 0 : run.first * run.stride)};
    emitter->position[loop].step[loop] = counted ? run.stride : 0;
    emitter->size[loop] = run.size;
    emitter->open |= mask_of(loop);
    emit_loops(emitter, order + 1, count - 1, body);
    emitter->open &= ~mask_of(loop);
    if (looped)
      emit_end(emitter, start);
    else
      forget_from(emitter, start);
  }
}

int emit_replicas(const Emitter *emitter) {
  int loop = emitter->mapping.vector_loop;
  if (loop == NO_LOOP || !mask_has(emitter->open, loop))
    return 1;
  return (int)divide_up(emitter->size[loop], emitter->mapping.lanes);
}

int emit_lanes(const Emitter *emitter, int replica) {
  int loop = emitter->mapping.vector_loop, lanes = emitter->mapping.lanes;
  if (loop == NO_LOOP || !mask_has(emitter->open, loop))
    return 1;
  return (int)MIN(emitter->size[loop] - (int64_t)replica * lanes, lanes);
}

// ---- Addresses

static int argument_for(Emitter *emitter, KernelArgument argument) {
  for (int i = 0; i < emitter->kernel.arguments.count; i++) {
    const KernelArgument *known = &emitter->kernel.arguments.items[i];
    if (memcmp(&known->binding, &argument.binding, sizeof argument.binding) == 0 &&
        known->on_chip == argument.on_chip &&
        memcmp(known->block_stride, argument.block_stride, sizeof argument.block_stride) == 0)
      return i;
  }
  return VECTOR_PUSH(emitter->arena, emitter->kernel.arguments, argument);
}

static int64_t worker_stride_of(const Stage *stage, const Access *access) {
  for (int i = 0; i < stage->stores.count; i++)
    if (access == &stage->stores.items[i].access)
      return stage->stores.items[i].worker_stride;
  return 0;
}

static KernelArgument argument_of(const Emitter *emitter, const Access *access) {
  KernelArgument argument = {.binding = {ARGUMENT_INTEGER, NO_VARIABLE, access->address.offset,
                                         access->phase_stride,
                                         .worker_stride = worker_stride_of(emitter->stage, access)}};
  memcpy(argument.block_stride, access->part_stride, sizeof argument.block_stride);
  if (access->region == NO_REGION)
    return argument;
  const Buffer *buffer = region_buffer(emitter->schedule, access->region);
  argument.binding.kind = buffer->variable == NO_VARIABLE ? ARGUMENT_ARENA : ARGUMENT_VARIABLE;
  argument.binding.variable = buffer->variable;
  argument.binding.offset = buffer->offset;
  argument.on_chip = buffer->on_chip;
  if (buffer->per_worker) {
    argument.binding.part_stride = 0;
    argument.binding.worker_stride = buffer->worker_stride;
  }
  return argument;
}

Address emit_address(Emitter *emitter, const Access *access, int replica) {
  int vector_loop = emitter->mapping.vector_loop;
  Address address = {.argument = argument_for(emitter, argument_of(emitter, access)),
                     .offset = {.offset = access->region == NO_REGION ? 0 : access->address.offset},
                     .lane_stride = vector_loop == NO_LOOP ? 0 : access->address.step[vector_loop],
                     .lanes = emit_lanes(emitter, replica),
                     .row_count = access->row_count,
                     .row_stride = access->row_stride};
  for (int loop = 0; loop < emitter->stage->loops.count; loop++)
    address.offset = affine_add(address.offset, access->address.step[loop], &emitter->position[loop]);
  address.offset.offset += address.lane_stride * replica * emitter->mapping.lanes;
  return address;
}

// ---- Values

static bool varies_by_lane(const Emitter *emitter, ExprId id) {
  int loop = emitter->mapping.vector_loop;
  return loop != NO_LOOP && mask_has(emitter->dependences[id].loops, loop);
}

static Instruction instruction_for(Emitter *emitter, const Expr *expr, int replica) {
  static const Opcode addressed[] = {
      [EXPR_LOAD] = OPCODE_LOAD, [EXPR_INDEX] = OPCODE_RAMP, [EXPR_RANDOM] = OPCODE_RANDOM};
  switch (expr->kind) {
  case EXPR_CONSTANT:
    return (Instruction){OPCODE_CONSTANT, .constant = expr->constant};
  case EXPR_APPLY:
    return (Instruction){OPCODE_APPLY, .op = expr->op};
  case EXPR_LOAD:
  case EXPR_INDEX:
  case EXPR_RANDOM:
    return (Instruction){addressed[expr->kind], .address = emit_address(emitter, &expr->access, replica)};
  case EXPR_REDUCE: // its pass has set its value
    break;
  }
  g_assert_not_reached();
}

Value emit_value(Emitter *emitter, ExprId id, int replica) {
  bool varies = varies_by_lane(emitter, id);
  Value *value = &emitter->values[id][varies ? replica : 0];
  if (*value != NO_VALUE)
    return *value;
  const Expr *expr = &emitter->stage->exprs.items[id];
  Instruction instruction = instruction_for(emitter, expr, varies ? replica : 0);
  // A value that does not vary must fill every lane, whatever the current block uses.
  if (!varies)
    instruction.address.lanes = emitter->mapping.lanes;
  instruction.operand_count = expr->operand_count;
  for (int i = 0; i < expr->operand_count; i++)
    instruction.operands[i] = emit_value(emitter, expr->operands[i], replica);
  return *value = emit(emitter, instruction);
}

void emit_invariants(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  // The position of a tile's row is known only in its epilogue.
  Mask known = emitter->open & ~mask_or_none(emitter->mapping.row_loop);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    Dependence dependence = emitter->dependences[id];
    // A tile product does its own loading.
    bool is_factor = stage->tiled && id < stage_factors(stage).sum;
    if (!is_factor && !(dependence.loops & ~known) && dependence.pass <= emitter->finished_passes)
      for (int replica = 0; replica < emit_replicas(emitter); replica++)
        emit_value(emitter, id, replica);
  }
}

// ---- Stores

static Value emit_running_total(Emitter *emitter, const Store *store, Address address, Value term) {
  const Stage *stage = emitter->stage;
  const Expr *expr = &stage->exprs.items[store->value];
  CombinerInfo combiner = COMBINER_INFO[expr->kind == EXPR_REDUCE ? expr->combiner : COMBINE_SUM];
  KernelArgument flag = {
      .binding = {ARGUMENT_CONTINUES, NO_VARIABLE, .part_stride = store->mode == STORE_PARTIAL}};
  if (store->adds_turns)
    flag.block_stride[stage->chain->turn_digit] = 1;
  Value total = emit(emitter, (Instruction){OPCODE_CONTINUE, .constant = combiner.identity, address,
                                            argument_for(emitter, flag)});
  return emit_apply(emitter, combiner.op, total, term);
}

static void emit_store(Emitter *emitter, const Store *store, int replica) {
  Address address = emit_address(emitter, &store->access, replica);
  address.lanes = address.lane_stride ? address.lanes : 1;
  emitter->kernel.arguments.items[address.argument].written = true;
  Instruction write = {OPCODE_STORE, 1, {emit_value(emitter, store->value, replica)}, .address = address};
  write.leader_only = emitter->mapping.members > 1 && !stage_stores_inside(emitter->stage, store);
  if (store->mode == STORE_PARTIAL || store->adds_turns) {
    write.operands[0] = emit_running_total(emitter, store, address, write.operands[0]);
  } else if (store->mode == STORE_SCATTER) {
    Value row = emit_value(emitter, store->row, replica);
    Value old = emit(emitter, (Instruction){OPCODE_LOAD, 1, {row}, .address = address});
    write.operands[0] = emit_apply(emitter, SCALAR_ADD, old, write.operands[0]);
    write.operands[write.operand_count++] = row;
  }
  emit(emitter, write);
}

static bool is_due(const Emitter *emitter, const Store *store, int pass, int replica) {
  int vector_loop = emitter->mapping.vector_loop;
  if (stage_stores_inside(emitter->stage, store))
    return pass == emitter->dependences[store->value].pass;
  bool folded = vector_loop != NO_LOOP && mask_has(emitter->stage->loops.reduced, vector_loop);
  return pass == AFTER_ALL_PASSES && (replica == 0 || !folded);
}

// After a reduction, every thread of a GPU's team has loaded the old value that one of them overwrites.
static bool must_wait_for_team(const Emitter *emitter, const Store *store) {
  const Stage *stage = emitter->stage;
  return emitter->kernel.task_threads > 1 && !stage->tiled && stage->loops.reduced &&
         !stage_stores_inside(stage, store) &&
         region_buffer(emitter->schedule, store->access.region)->variable != NO_VARIABLE;
}

void emit_stores(Emitter *emitter, int pass, int replica) {
  const Stage *stage = emitter->stage;
  bool waits = false;
  // Every load comes before the first store, which may overwrite a variable in place.
  for (int i = 0; i < stage->stores.count; i++) {
    if (is_due(emitter, &stage->stores.items[i], pass, replica)) {
      emit_value(emitter, stage->stores.items[i].value, replica);
      waits |= must_wait_for_team(emitter, &stage->stores.items[i]);
    }
  }
  if (waits)
    emit(emitter, (Instruction){.opcode = OPCODE_SYNC_TEAM});
  for (int i = 0; i < stage->stores.count; i++)
    if (is_due(emitter, &stage->stores.items[i], pass, replica))
      emit_store(emitter, &stage->stores.items[i], replica);
}
