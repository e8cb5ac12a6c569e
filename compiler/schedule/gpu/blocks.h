// How stages are laid over the blocks of a GPU, and about how long they then take, in cycles of a
// multiprocessor. The constants come from NVIDIA's published rates and latencies, not from measurement.
#pragma once

#include "compiler/schedule/cost.h"

enum {
  FLOATS_PER_THREAD = 4,        // of a vector: one 16-byte access
  LONGEST_ROW_IN_REGISTERS = 4, // vectors
  SHORTEST_TILE_SUM = 256,      // steps that repay a tile of partial sums
  TILE_ROW_UNIT = 16,           // those of mma.sync
  TILE_COLUMN_UNIT = 8,
  MEMORY_LATENCY = 400,
  MEMORY_BYTES_PER_CYCLE = 14, // for each multiprocessor
  // About 1.3 microseconds in a graph, and as long again for one kernel to drain and the next to fill.
  CYCLES_BETWEEN_LAUNCHES = 4500,
};

// Of one step of the sum, for all rows and columns.
double block_tile_step_cycles(int64_t rows, int64_t columns, const Target *target);

// Each completes a mapping that has its vector loop, and the cycles of all but a product.
Mapping map_block_tiles(const Stage *stage, const Target *target, Mapping mapping);
Mapping map_teams(const Stage *stage, Mapping mapping);

// The threads that do one task together: a whole block for a tile.
int task_threads(const Stage *stage, Mapping mapping);
int64_t task_count(const Stage *stage, Mapping mapping);

// The rows and columns of a whole tile.
int64_t tile_rows(const Stage *stage, Mapping mapping);
int64_t tile_columns(const Stage *stage, Mapping mapping);

// In shared memory: the distance between the rows of a finished tile, and all the space that the stage's
// tiles need, which is 0 if it has none.
int64_t tile_pitch(int64_t columns);
int64_t scratch_floats(const Stage *stage, Mapping mapping);

// The time in which one block does the whole stage.
double block_cycles(const Stage *stage, Mapping mapping);

// And in which the whole GPU does.
double grid_cycles(const Stage *stage, Mapping mapping, const Target *target);

// The mapping of a stage that has been cut into parts. A product left too thin for tiles becomes plain loops.
Mapping settle_tiling(Stage *stage, const Target *target);
