// Lowers a stage that runs as tiles: the order of its loops, and one tile, which is a product or is loaded
// transposed, with its epilogue.
#include "compiler/lower/tile.h"

enum {
  TILE_ROW_COUNTER = MAX_LOOPS,
  // A column operand this large, and met by so few rows, arrives more slowly than it is multiplied.
  FLOATS_TO_PREFETCH = 8000,
  MOST_ROWS_TO_PREFETCH = 64,
  PAGE_FLOATS = 1024,
  OPERANDS_IN_CACHE = 8, // that a thread's cache holds with ease, of those small enough to walk in any order
};

// ---- The order of the loops

// The largest of the operands and the result, if the other operands are small; else NULL.
static const Access *streamed_access(const Emitter *emitter) {
  const Stage *stage = emitter->stage;
  Factors factors = stage_factors(stage);
  const Access *accesses[] = {factors.row, factors.column, &stage->stores.items[0].access},
               *largest = accesses[0];
  for (int i = 1; i < 3; i++)
    largest = access_floats(stage, accesses[i]) > access_floats(stage, largest) ? accesses[i] : largest;
  int64_t small = emitter->schedule->target.cache_bytes / (int64_t)sizeof(float) / OPERANDS_IN_CACHE;
  for (int i = 0; i < 2; i++)
    if (accesses[i] != largest && access_floats(stage, accesses[i]) > small)
      return NULL;
  return largest;
}

static void sort_by_stride(Order *order, const Affine *address) {
  for (int i = 1; i < order->count; i++) {
    int loop = order->loops[i], at = i;
    for (; at > 0 && ABS(address->step[loop]) > ABS(address->step[order->loops[at - 1]]); at--)
      order->loops[at] = order->loops[at - 1];
    order->loops[at] = loop;
  }
}

// The loops of the smaller operand run inside, so that it is the one that is read again and again. On a CPU,
// if that leaves a choice, they follow the largest access through memory.
Order order_tile_loops(const Emitter *emitter) {
  const Loops *loops = &emitter->stage->loops;
  Mask parallel = loops_all(loops) & ~loops->reduced;
  Mask rows = row_loops(emitter->stage), columns = column_loops(emitter->stage);
  bool rows_inside = loops_trips(loops, rows) < loops_trips(loops, columns);
  Mask innermost = mask_or_none(emitter->mapping.row_loop) | mask_of(emitter->mapping.vector_loop);

  Order order = {0};
  append_loops(&order, parallel & ~rows & ~columns);
  for (int inside = 0; inside <= 1; inside++) {
    Mask side = rows_inside == inside ? rows : columns;
    append_loops(&order, side & ~innermost & ~mask_or_none(emitter->mapping.inner_row_loop));
    append_loops(&order, side & innermost);
  }
  const Access *streamed = emitter->schedule->target.dialect == DIALECT_C ? streamed_access(emitter) : NULL;
  if (streamed)
    sort_by_stride(&order, &streamed->address);
  return order;
}

// ---- One tile

static bool wants_prefetch(const Emitter *emitter, const TileProduct *product) {
  const Stage *stage = emitter->stage;
  const Access *columns = stage_factors(stage).column;
  int64_t span = product->columns;
  for (int loop = 0; loop < stage->loops.count; loop++)
    span += mask_has(stage->loops.reduced, loop)
                ? columns->address.step[loop] * (stage->loops.extent[loop] - 1)
                : 0;
  bool in_panels = span == product->columns * loops_trips(&stage->loops, stage->loops.reduced);
  return emitter->schedule->target.dialect == DIALECT_C && in_panels &&
         access_floats(stage, columns) >= FLOATS_TO_PREFETCH &&
         loops_trips(&stage->loops, row_loops(stage)) <= MOST_ROWS_TO_PREFETCH;
}

// The tiles that share a panel fetch the next one between them, a little at each step of their sums.
static Address share_of_next_panel(const Emitter *emitter, const TileProduct *product) {
  const Loops *loops = &emitter->stage->loops;
  Mask rows = row_loops(emitter->stage);
  int64_t tiles = 1, steps = loops_trips(loops, loops->reduced);
  for (int loop = 0; loop < loops->count; loop++)
    tiles *= mask_has(rows, loop) ? emit_block_count(emitter, loop) : 1;
  Address ahead = product->column;
  ahead.lanes = (int)divide_up(product->columns, tiles);
  ahead.offset.offset += steps * product->columns;
  int64_t stride = steps * ahead.lanes;
  for (int loop = loops->count - 1; loop >= 0; loop--) {
    if (mask_has(loops->reduced, loop)) {
      ahead.offset.step[loop] = ahead.offset.step[loop] / product->columns * ahead.lanes;
    } else if (mask_has(rows, loop)) {
      Affine position = emitter->position[loop];
      ahead.offset.step[loop] = position.step[loop] ? stride : 0;
      ahead.offset.offset +=
          position.step[loop] ? 0 : stride * divide_up(position.offset, emitter->mapping.rows);
      stride *= emit_block_count(emitter, loop);
    }
  }
  return ahead;
}

// Each term of the sum is then a stream from memory of its own, and a processor follows but a few.
static bool has_distant_terms(const Emitter *emitter) {
  const Schedule *schedule = emitter->schedule;
  const Access *columns = stage_factors(emitter->stage).column;
  int64_t cache = schedule->target.cache_bytes / (int64_t)sizeof(float);
  return schedule->target.dialect == DIALECT_C &&
         region_buffer(schedule, columns->region)->size > 4 * cache &&
         columns->address.step[emitter->stage->loops.count - 1] >= PAGE_FLOATS;
}

static Address columns_of_later_tile(const TileProduct *product) {
  Address ahead = product->column;
  ahead.lanes = product->columns;
  ahead.offset.offset += 2L * product->columns;
  return ahead;
}

static TileProduct *describe_tile(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  Factors factors = stage_factors(stage);
  int outer = emitter->mapping.row_loop, inner = emitter->mapping.inner_row_loop;
  TileProduct *product = ARENA_NEW(emitter->arena, TileProduct, 1);
  *product = (TileProduct){.columns = (int)emitter->size[emitter->mapping.vector_loop],
                           .row = emit_address(emitter, factors.row, 0),
                           .inner_rows = (int)loops_trips(&stage->loops, mask_or_none(inner)),
                           .row_stride = outer == NO_LOOP ? 0 : factors.row->address.step[outer],
                           .inner_row_stride = inner == NO_LOOP ? 0 : factors.row->address.step[inner],
                           .paired = factors.multiplication == SCALAR_DOT,
                           .sum = stage->loops};
  product->column = emit_address(emitter, factors.column, 0);
  product->rows = product->inner_rows * (outer == NO_LOOP ? 1 : (int)emitter->size[outer]);
  if (inner != NO_LOOP)
    product->row.offset.step[inner] = 0;
  if (wants_prefetch(emitter, product))
    product->ahead = share_of_next_panel(emitter, product);
  else if (has_distant_terms(emitter))
    product->ahead = columns_of_later_tile(product);
  return product;
}

// What follows a tile loops over its rows, so that its code does not grow with them.
static Value begin_rows(Emitter *emitter) {
  int outer = emitter->mapping.row_loop, inner = emitter->mapping.inner_row_loop;
  if (outer != NO_LOOP)
    emitter->position[outer].step[TILE_ROW_COUNTER] = 1;
  return emit_loop(emitter, (LoopHead){TILE_ROW_COUNTER, 0, outer == NO_LOOP ? 1 : emitter->size[outer],
                                       TRIPS_AMONG_VECTORS, inner,
                                       loops_trips(&emitter->stage->loops, mask_or_none(inner))});
}

static void end_rows(Emitter *emitter, Value loop) {
  emit_end(emitter, loop);
  if (emitter->mapping.row_loop != NO_LOOP)
    emitter->position[emitter->mapping.row_loop].step[TILE_ROW_COUNTER] = 0;
}

static Value emit_tile_vector(Emitter *emitter, Value tile, int vector) {
  int inner = emitter->mapping.inner_row_loop;
  Address row = {.offset = inner == NO_LOOP ? (Affine){0} : affine_counter(inner)};
  row.offset.step[TILE_ROW_COUNTER] = loops_trips(&emitter->stage->loops, mask_or_none(inner));
  return emit(emitter, (Instruction){OPCODE_TILE_VECTOR, 1, {tile}, .vector = vector, row});
}

// The epilogue's memory is touched in bursts, which a processor does not foresee; so it is sent for while the
// product is summed.
static void prefetch_epilogue(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  Mapping mapping = emitter->mapping;
  if (emitter->schedule->target.dialect != DIALECT_C || mapping.row_loop == NO_LOOP)
    return;
  Value loop = begin_rows(emitter);
  for (int i = stage_factors(stage).sum; i < stage_access_count(stage); i++) {
    const Access *access = stage_access(stage, i);
    if (access->region == NO_REGION || access->row_count || access->address.step[mapping.vector_loop] != 1 ||
        !access->address.step[mapping.row_loop])
      continue;
    for (int replica = 0; replica < emit_replicas(emitter);
         replica += divide_up(CACHE_LINE_FLOATS, mapping.lanes))
      emit(emitter, (Instruction){OPCODE_PREFETCH, .address = emit_address(emitter, access, replica)});
  }
  end_rows(emitter, loop);
}

void emit_tile(Emitter *emitter) {
  const TileProduct *product = describe_tile(emitter);
  prefetch_epilogue(emitter);
  Value tile = emit(emitter, (Instruction){OPCODE_TILE_PRODUCT, .product = product});
  emit_invariants(emitter);
  Value loop = begin_rows(emitter);
  for (int replica = 0; replica < emit_replicas(emitter); replica++) {
    emitter->values[stage_factors(emitter->stage).sum][replica] = emit_tile_vector(emitter, tile, replica);
    emit_stores(emitter, AFTER_ALL_PASSES, replica);
  }
  end_rows(emitter, loop);
}

void emit_transposed_tile(Emitter *emitter) {
  const Stage *stage = emitter->stage;
  Value *tiles = ARENA_NEW(emitter->arena, Value, stage->exprs.count);
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (is_transposed(&stage->exprs.items[id], emitter->mapping))
      tiles[id] =
          emit(emitter, (Instruction){OPCODE_TILE_LOAD, .rows = (int)emitter->size[emitter->mapping.row_loop],
                                      emit_address(emitter, stage_access(stage, id), 0)});
  emit_invariants(emitter);
  Value loop = begin_rows(emitter);
  for (ExprId id = 0; id < stage->exprs.count; id++)
    if (is_transposed(&stage->exprs.items[id], emitter->mapping))
      emitter->values[id][0] = emit_tile_vector(emitter, tiles[id], 0);
  emit_stores(emitter, AFTER_ALL_PASSES, 0);
  end_rows(emitter, loop);
}
