#include "compiler/schedule/cost.h"

#include "compiler/schedule/gpu/blocks.h"

#include <math.h>

enum {
  MULTIPLY_ADD_LATENCY = 4,
  MAX_TILE_ROWS = 16,
  FOLD_CYCLES = 6,       // combining the lanes of a vector
  FOLD_WAIT_CYCLES = 10, // of a pass that needs that result, beyond what other rows fill
  TRANSPOSE_CYCLES = 5,  // for each vector of a square tile
  LAUNCH_CYCLES = 40,
  LIGHT_BODY = 24, // instructions that are worth copying to save a short loop
};

static double tile_step_cycles(int64_t rows, int64_t vectors) {
  double multiplies = (double)(rows * vectors) / 2, loads = (double)(rows + vectors) / 2;
  // Loads are never quite free, and the column loads come from further away than the row loads.
  return fmax(fmax(multiplies, loads), MULTIPLY_ADD_LATENCY) + 0.05 * (double)(rows + 2 * vectors);
}

Tile choose_tile(int64_t rows, int64_t columns, const Target *target) {
  if (target->dialect == DIALECT_CUDA)
    return (Tile){1, 1, block_tile_step_cycles(rows, columns, target)};
  int64_t all_vectors = divide_up(columns, target->lanes);
  Tile best = {.cycles = INFINITY};
  for (int vectors = 1; vectors <= MIN(all_vectors, MAX_REPLICAS); vectors++) {
    // Beside the sums, registers hold the column vectors and a row element. Without one more to spare, GCC
    // loads the columns again for each row.
    int most_rows = MAX(MIN((target->registers - 2 - vectors) / vectors, MAX_TILE_ROWS), 1);
    int64_t row_blocks = divide_up(rows, most_rows), height = divide_up(rows, row_blocks);
    int64_t short_blocks = row_blocks * height - rows, spare = all_vectors % vectors;
    double cycles = 0;
    for (int64_t h = height - 1; h <= height; h++) {
      int64_t blocks = h == height ? row_blocks - short_blocks : short_blocks, whole = all_vectors / vectors;
      // A narrow last block is more code, and rules out packing the columns in panels.
      double last = spare ? 1.25 * tile_step_cycles(h, spare) : 0;
      cycles += (double)blocks * ((double)whole * tile_step_cycles(h, vectors) + last);
    }
    if (cycles < best.cycles)
      best = (Tile){(int)height, vectors, cycles};
  }
  return best;
}

typedef struct {
  const Stage *stage;
  const Target *target;
  const Dependence *dependences;
  const Mask *passes; // in which each expression is computed inside the reduced loops
  int body, sums;     // instructions and reductions
} Survey;

static Mask *passes_needing(const Stage *stage, const Dependence *dependences) {
  Mask *passes = g_new0(Mask, stage->exprs.count);
  for (int i = 0; i < stage->stores.count; i++) {
    const Store *store = &stage->stores.items[i];
    if (stage_stores_inside(stage, store))
      passes[store->value] |= mask_of(dependences[store->value].pass);
  }
  for (ExprId id = stage->exprs.count - 1; id >= 0; id--) {
    const Expr *expr = &stage->exprs.items[id];
    if (expr->kind == EXPR_REDUCE)
      passes[id] = mask_of(dependences[id].pass - 1);
    for (int i = 0; i < expr->operand_count; i++)
      passes[expr->operands[i]] |= passes[id];
  }
  return passes;
}

static double vector_trips(const Survey *survey, Mask loops, int vector_loop) {
  const Loops *all = &survey->stage->loops;
  if (vector_loop == NO_LOOP || !mask_has(loops, vector_loop))
    return (double)loops_trips(all, loops);
  return (double)(loops_trips(all, loops & ~mask_of(vector_loop)) *
                  divide_up(all->extent[vector_loop], survey->target->lanes));
}

static double access_cycles(const Survey *survey, const Access *access, int vector_loop) {
  int64_t stride = vector_loop == NO_LOOP ? 0 : access->address.step[vector_loop];
  if (stride == 0 || stride == 1)
    return stride ? 1 : 0.5;
  return (double)MIN(survey->stage->loops.extent[vector_loop], survey->target->lanes);
}

static double expr_cycles(const Survey *survey, const Expr *expr, int vector_loop) {
  switch (expr->kind) {
  case EXPR_CONSTANT:
    return 0;
  case EXPR_LOAD:
    return access_cycles(survey, &expr->access, vector_loop);
  case EXPR_RANDOM:
    return 12;
  case EXPR_APPLY:
    return SCALAR_INFO[expr->op].cost / 2.0;
  case EXPR_INDEX:
  case EXPR_REDUCE:
    return 1;
  }
  g_assert_not_reached();
}

// Of everything but the product of a tiled stage.
static double loop_cycles(const Survey *survey, int vector_loop, int replicas) {
  const Stage *stage = survey->stage;
  Mask all = loops_all(&stage->loops), reduced = stage->loops.reduced & all;
  double inner = vector_trips(survey, all, vector_loop),
         outer = vector_trips(survey, all & ~reduced, vector_loop);
  bool folds = vector_loop != NO_LOOP && mask_has(reduced, vector_loop);
  bool in_registers = folds && reduced == mask_of(vector_loop) && inner <= outer * replicas;

  double cycles = LAUNCH_CYCLES;
  if (folds && survey->target->dialect == DIALECT_C)
    cycles += outer * FOLD_WAIT_CYCLES * MAX(stage_passes(stage, survey->dependences) - 1, 0);
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    const Expr *expr = &stage->exprs.items[id];
    double each = expr_cycles(survey, expr, vector_loop);
    if (expr->kind == EXPR_REDUCE)
      cycles += stage->tiled ? outer : inner * each + (folds ? outer * FOLD_CYCLES : 0);
    else if (!(survey->dependences[id].loops & reduced))
      cycles += survey->dependences[id].loops ? outer * each : each;
    else if (!stage->tiled)
      cycles += inner * each * (in_registers ? 1 : __builtin_popcount(survey->passes[id]));
  }
  for (int i = 0; i < stage->stores.count; i++) {
    const Store *store = &stage->stores.items[i];
    cycles += (stage_stores_inside(stage, store) ? inner : outer) *
              (1 + access_cycles(survey, &store->access, vector_loop));
  }
  return cycles;
}

static int choose_replicas(const Survey *survey, int vector_loop) {
  int64_t vectors = divide_up(survey->stage->loops.extent[vector_loop], survey->target->lanes);
  // Independent sums hide the latency of adding.
  int worthwhile = survey->sums ? CLAMP(8 / survey->sums, 1, 4) : 1;
  bool whole = vectors <= (survey->sums || survey->body <= LIGHT_BODY ? 4 : 2);
  // A GPU's vector is up to four warps wide.
  if (survey->target->dialect == DIALECT_CUDA)
    return (int)MIN(vectors, 4 * LONGEST_ROW_IN_REGISTERS);
  return whole ? (int)vectors : survey->body > LIGHT_BODY ? MIN(worthwhile, 2) : worthwhile;
}

static Mapping plain_mapping(const Survey *survey, int vector_loop, int replicas) {
  return (Mapping){.vector_loop = vector_loop,
                   .lanes = survey->target->lanes,
                   .replicas = replicas,
                   .row_loop = NO_LOOP,
                   .inner_row_loop = NO_LOOP,
                   .rows = 1,
                   .member_loop = NO_LOOP,
                   .members = 1,
                   .cycles = loop_cycles(survey, vector_loop, replicas)};
}

bool is_transposed(const Expr *expr, Mapping mapping) {
  const int64_t *step = expr->access.address.step;
  return expr->kind == EXPR_LOAD && !expr->access.row_count && step[mapping.row_loop] == 1 &&
         ABS(step[mapping.vector_loop]) > 1;
}

// Loads whole vectors along another loop and shuffles them, if that beats loading lane by lane.
static Mapping with_transposed_loads(const Survey *survey, Mapping plain) {
  const Stage *stage = survey->stage;
  Mapping best = plain;
  if (survey->target->dialect != DIALECT_C || (stage->loops.reduced & loops_all(&stage->loops)))
    return best;
  double vectors = vector_trips(survey, loops_all(&stage->loops), plain.vector_loop);
  for (int loop = 0; loop < stage->loops.count; loop++) {
    Mapping mapping = plain;
    mapping.replicas = 1;
    mapping.row_loop = loop;
    mapping.rows = (int)MIN(stage->loops.extent[loop], plain.lanes);
    double transposing = (double)TRANSPOSE_CYCLES * plain.lanes / mapping.rows;
    for (const Expr *expr = stage->exprs.items; expr < stage->exprs.items + stage->exprs.count; expr++)
      if (is_transposed(expr, mapping))
        mapping.cycles += vectors * (transposing - access_cycles(survey, &expr->access, plain.vector_loop));
    best = mapping.cycles < best.cycles ? mapping : best;
  }
  return best;
}

static Mapping map_loops(const Survey *survey) {
  const Stage *stage = survey->stage;
  Mask candidates = loops_all(&stage->loops);
  // Two lanes of a scatter must not meet in one row.
  if (stage->stores.count && stage->stores.items[0].mode == STORE_SCATTER)
    candidates &= ~stage->loops.reduced;
  Mapping best = plain_mapping(survey, NO_LOOP, 1);
  best.cycles = candidates ? INFINITY : best.cycles;
  for (int loop = stage->loops.count - 1; loop >= 0; loop--) {
    if (!mask_has(candidates, loop))
      continue;
    Mapping mapping =
        with_transposed_loads(survey, plain_mapping(survey, loop, choose_replicas(survey, loop)));
    best = mapping.cycles < best.cycles ? mapping : best;
  }
  return best;
}

Mask row_loops(const Stage *stage) {
  const Loops *loops = &stage->loops;
  return loops_all(loops) & ~loops->reduced & ~affine_loops(&stage_factors(stage).column->address, loops);
}

Mask column_loops(const Stage *stage) {
  const Loops *loops = &stage->loops;
  Factors factors = stage_factors(stage);
  return affine_loops(&factors.column->address, loops) & ~loops->reduced &
         ~affine_loops(&factors.row->address, loops);
}

// `epilogue` has the column loop, and the cycles of all but the product.
static Mapping map_register_tiles(const Stage *stage, const Target *target, Mapping epilogue) {
  const Loops *loops = &stage->loops;
  Mapping best = {.cycles = INFINITY};
  if (stage_factors(stage).column->address.step[epilogue.vector_loop] != 1)
    return best;
  for (int row = loops->count - 1; row >= NO_LOOP; row--) {
    if (row != NO_LOOP && !mask_has(row_loops(stage), row))
      continue;
    Tile tile =
        choose_tile(row == NO_LOOP ? 1 : loops->extent[row], loops->extent[epilogue.vector_loop], target);
    Mask others = loops_all(loops) & ~mask_of(epilogue.vector_loop) & ~mask_or_none(row);
    Mapping mapping = epilogue;
    mapping.replicas = tile.vectors;
    mapping.row_loop = row;
    mapping.rows = tile.rows;
    mapping.cycles += tile.cycles * (double)loops_trips(loops, others);
    best = mapping.cycles < best.cycles ? mapping : best;
  }
  return best;
}

static Mapping map_tiles(const Survey *survey) {
  Mapping best = {.cycles = INFINITY};
  Mask columns = column_loops(survey->stage);
  for (int column = 0; column < survey->stage->loops.count; column++) {
    if (!mask_has(columns, column))
      continue;
    Mapping mapping = (survey->target->dialect == DIALECT_CUDA ? map_block_tiles : map_register_tiles)(
        survey->stage, survey->target, plain_mapping(survey, column, 1));
    best = mapping.cycles < best.cycles ? mapping : best;
  }
  return best;
}

Mapping choose_mapping(const Stage *stage, const Target *target) {
  g_autofree Dependence *dependences = stage_dependences(stage);
  g_autofree Mask *passes = passes_needing(stage, dependences);
  Survey survey = {stage, target, dependences, passes, 0, 0};
  for (ExprId id = 0; id < stage->exprs.count; id++) {
    const Expr *expr = &stage->exprs.items[id];
    survey.body += expr->kind == EXPR_APPLY ? SCALAR_INFO[expr->op].cost : 1;
    survey.sums += expr->kind == EXPR_REDUCE;
  }
  if (stage->tiled)
    return map_tiles(&survey);
  return target->dialect == DIALECT_CUDA ? map_teams(stage, map_loops(&survey)) : map_loops(&survey);
}

double reuse_cycles(double distance, const Target *target) {
  // The distance in sizes of the cache that a thread has to itself: within the first level, within that
  // cache, in the shared one, in memory, and beyond the reach of the page tables' caches.
  static const struct {
    double distance, cycles;
  } LEVELS[] = {{1.0 / 24, 0}, {1.0 / 8, 0.03}, {0.5, 0.04}, {2, 0.2}, {12, 0.25}, {64, 0.6}, {512, 1.5}};
  distance *= sizeof(float) / (double)target->cache_bytes;
  size_t level = 1;
  while (level + 1 < G_N_ELEMENTS(LEVELS) && distance > LEVELS[level].distance)
    level++;
  double share =
      (distance - LEVELS[level - 1].distance) / (LEVELS[level].distance - LEVELS[level - 1].distance);
  return LEVELS[level - 1].cycles + CLAMP(share, 0, 1) * (LEVELS[level].cycles - LEVELS[level - 1].cycles);
}
