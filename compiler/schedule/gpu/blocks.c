#include "compiler/schedule/gpu/blocks.h"

#include <math.h>

enum {
  WARP = 32,
  WIDEST_VECTOR = WARP * FLOATS_PER_THREAD,
  WIDEST_TILE = 128,
  LARGEST_TILE = 128 * 64, // its sums and operands fit in the 128 registers that allow two blocks at once

  SLAB_PITCH = 20, // 16 steps of the sum, and a gap against bank conflicts

  LOADS_IN_FLIGHT = 4,
};

static int64_t power_of_two_from(int64_t value) {
  int64_t power = 1;
  while (power < value)
    power *= 2;
  return power;
}

static double one_tile_step_cycles(int64_t rows, int64_t columns, const Target *target) {
  static const double multiplies_per_cycle[] = {
      [PRECISION_F32] = 80, [PRECISION_TF32] = 300, [PRECISION_BF16] = 400};
  const double floats_staged_per_cycle = 10;
  double area = (double)(round_up(rows, TILE_ROW_UNIT) * round_up(columns, TILE_COLUMN_UNIT));
  return area / multiplies_per_cycle[target->precision] + (double)(rows + columns) / floats_staged_per_cycle;
}

double block_tile_step_cycles(int64_t rows, int64_t columns, const Target *target) {
  int64_t height = MIN(rows, WIDEST_TILE), width = MIN(columns, LARGEST_TILE / WIDEST_TILE);
  return (double)(divide_up(rows, height) * divide_up(columns, width)) *
         one_tile_step_cycles(height, width, target);
}

int64_t tile_rows(const Stage *stage, Mapping mapping) {
  return mapping.rows * loops_trips(&stage->loops, mask_or_none(mapping.inner_row_loop));
}

int64_t tile_columns(const Stage *stage, Mapping mapping) {
  return MIN(mapping.lanes, stage->loops.extent[mapping.vector_loop]);
}

int64_t tile_pitch(int64_t columns) {
  return round_up(columns, TILE_COLUMN_UNIT) + FLOATS_PER_THREAD;
}

int64_t scratch_floats(const Stage *stage, Mapping mapping) {
  if (!stage->tiled)
    return 0;
  int64_t rows = round_up(tile_rows(stage, mapping), TILE_ROW_UNIT), columns = tile_columns(stage, mapping);
  return MAX(rows * tile_pitch(columns),
             (int64_t)mapping.slabs * SLAB_PITCH * (rows + round_up(columns, TILE_COLUMN_UNIT) + 16));
}

int task_threads(const Stage *stage, Mapping mapping) {
  return stage->tiled ? CUDA_BLOCK_THREADS : mapping.members * mapping.lanes / FLOATS_PER_THREAD;
}

int64_t task_count(const Stage *stage, Mapping mapping) {
  int64_t tasks = 1;
  for (int loop = 0; loop < stage->loops.count; loop++) {
    int64_t size = loop == mapping.vector_loop ? (int64_t)mapping.lanes * mapping.replicas
                   : loop == mapping.row_loop  ? mapping.rows
                                               : 1;
    if (!mask_has(stage->loops.reduced, loop) && loop != mapping.inner_row_loop)
      tasks *= divide_up(stage->loops.extent[loop], size);
  }
  return tasks;
}

// The innermost row loop, with the next one around it if it does not fill `height` rows alone.
static Mapping with_rows(const Stage *stage, Mapping mapping, int64_t height) {
  Mask loops = row_loops(stage);
  for (int loop = stage->loops.count - 1; loop >= 0 && mapping.inner_row_loop == NO_LOOP; loop--) {
    if (!mask_has(loops, loop))
      continue;
    if (mapping.row_loop != NO_LOOP && 2 * (int64_t)mapping.rows > height)
      break;
    height /= mapping.rows;
    mapping.inner_row_loop = mapping.row_loop;
    mapping.row_loop = loop;
    mapping.rows = (int)MIN(stage->loops.extent[loop], height);
  }
  return mapping;
}

Mapping map_block_tiles(const Stage *stage, const Target *target, Mapping mapping) {
  double depth = (double)loops_trips(&stage->loops, stage->loops.reduced), least_time = INFINITY;
  int64_t widest =
      CLAMP(power_of_two_from(stage->loops.extent[mapping.vector_loop]), FLOATS_PER_THREAD, WIDEST_TILE);
  // Tensor cores finish a slab sooner, so they need one more in flight. A chain spends the space on its
  // buffers.
  mapping.slabs = (stage->chain ? 2 : 3) + (target->precision != PRECISION_F32);
  Mapping best = mapping;
  for (int64_t width = widest; width >= MIN(widest, WARP); width /= 2) {
    for (int64_t height = MIN(WIDEST_TILE, LARGEST_TILE / width); height >= TILE_ROW_UNIT; height /= 2) {
      Mapping tried = with_rows(stage, mapping, height);
      tried.lanes = (int)width;
      bool smallest = height == TILE_ROW_UNIT && width <= WARP;
      if (!smallest && scratch_floats(stage, tried) * (int64_t)sizeof(float) > target->cache_bytes / 2)
        continue;
      int64_t tiles = task_count(stage, tried);
      double each =
          depth * one_tile_step_cycles(tile_rows(stage, tried), tile_columns(stage, tried), target) +
          2 * MEMORY_LATENCY;
      tried.cycles += (double)tiles * each;
      // A long sum is split among blocks, so it needs no small tiles to fill the GPU.
      int64_t shares = stage->chain ? 1 : MAX((int64_t)depth / SHORTEST_TILE_SUM, 1);
      double time =
          each / (double)shares * (double)divide_up(tiles * shares, stage->chain ? 1 : target->workers);
      if (time < least_time) {
        least_time = time;
        best = tried;
      }
    }
  }
  return best;
}

static int longest_loop(const Loops *loops, Mask which) {
  int longest = NO_LOOP;
  for (int loop = 0; loop < loops->count; loop++)
    if (mask_has(which, loop) && (longest == NO_LOOP || loops->extent[loop] > loops->extent[longest]))
      longest = loop;
  return longest;
}

Mapping map_teams(const Stage *stage, Mapping mapping) {
  const Loops *loops = &stage->loops;
  int64_t extent = loops_trips(loops, mask_or_none(mapping.vector_loop));
  bool folds = loops->reduced & mask_or_none(mapping.vector_loop);
  bool ordered = stage->stores.count && stage->stores.items[0].mode == STORE_SCATTER;
  int member_loop =
      ordered ? NO_LOOP
              : longest_loop(loops, loops_all(loops) & loops->reduced & ~mask_or_none(mapping.vector_loop));

  // Sums down columns take narrow vectors, of two memory sectors, to leave threads for sharing out the rows.
  int64_t widest = member_loop != NO_LOOP && !folds ? 4 * FLOATS_PER_THREAD : WIDEST_VECTOR;
  int64_t lanes = CLAMP(power_of_two_from(extent), FLOATS_PER_THREAD, widest);
  int64_t dividing = extent & -extent;
  mapping.lanes = (int)(!folds && dividing >= WARP ? MIN(lanes, dividing) : lanes);
  int64_t vectors = divide_up(extent, mapping.lanes);
  mapping.replicas = folds && vectors <= LONGEST_ROW_IN_REGISTERS ? (int)vectors : 1;
  if (member_loop != NO_LOOP)
    mapping.members =
        (int)MIN(WIDEST_VECTOR / mapping.lanes, power_of_two_from(loops->extent[member_loop] + 1) / 2);
  mapping.member_loop = mapping.members > 1 ? member_loop : NO_LOOP;
  return mapping;
}

double block_cycles(const Stage *stage, Mapping mapping) {
  if (stage->tiled)
    return mapping.cycles;
  const Loops *loops = &stage->loops;
  bool folds = loops->reduced & mask_or_none(mapping.vector_loop);
  int64_t at_once = mapping.members * (folds ? (int64_t)mapping.lanes * mapping.replicas : 1);
  int64_t rounds = divide_up(task_count(stage, mapping), CUDA_BLOCK_THREADS / task_threads(stage, mapping));
  int64_t waits = rounds * divide_up(loops_trips(loops, loops->reduced), at_once * LOADS_IN_FLIGHT);
  return fmax(mapping.cycles, (double)waits * MEMORY_LATENCY / 2) + MEMORY_LATENCY;
}

double grid_cycles(const Stage *stage, Mapping mapping, const Target *target) {
  int64_t shares = MAX(loops_trips(&stage->loops, stage->loops.reduced) / SHORTEST_TILE_SUM, 1);
  int64_t blocks = stage->tiled ? MIN(task_count(stage, mapping) * shares, target->workers) : target->workers;
  return mapping.cycles / (double)blocks + MEMORY_LATENCY;
}

Mapping settle_tiling(Stage *stage, const Target *target) {
  Stage plain = *stage;
  plain.tiled = false;
  Mapping as_loops = choose_mapping(&plain, target);
  if (stage->tiled && column_loops(stage) && stage->loops.reduced) {
    Mapping as_tiles = choose_mapping(stage, target);
    if (as_tiles.cycles <= block_cycles(&plain, as_loops))
      return as_tiles;
  }
  stage->tiled = false;
  return as_loops;
}
