// The one model of the target by which layouts, tiles, vector loops and fusions are chosen. Its unit is a
// cycle of a core that starts two vector multiply-adds and two loads a cycle; only ratios matter. What is
// particular to a GPU's blocks is in gpu/blocks.h.
#pragma once

#include "compiler/ir/stage.h"

enum { MAX_REPLICAS = 8, CACHE_LINE_FLOATS = 16 };

// A block of results that stays in registers while a product is summed.
typedef struct {
  int rows, vectors;
  double cycles; // of one step of the sum, for all rows and columns
} Tile;

Tile choose_tile(int64_t rows, int64_t columns, const Target *target);

// How a stage is mapped to vectors.
typedef struct {
  int vector_loop; // along the lanes; NO_LOOP if no loop can be
  int lanes;
  int replicas; // vectors of that loop in each trip

  // A tile's rows are `rows` trips of row_loop, each with the whole of inner_row_loop. Either may be NO_LOOP.
  // A stage that is no product has rows only on a CPU, to transpose its loads.
  int row_loop, inner_row_loop;
  int rows;

  // On a GPU, `members` vectors side by side take turns at the trips of one reduced loop, or NO_LOOP.
  int member_loop, members;

  int slabs; // of a GPU tile's operands that shared memory holds at once

  double cycles; // of one core or multiprocessor that does it all
} Mapping;

Mapping choose_mapping(const Stage *stage, const Target *target);

// Whether a load that crosses the lanes is contiguous along the rows, and so comes as a transposed tile.
bool is_transposed(const Expr *expr, Mapping mapping);

// The parallel loops of a tiled stage that move only its row load, or only its column load.
Mask row_loops(const Stage *stage);
Mask column_loops(const Stage *stage);

// What a CPU spends on a float that it last used so many floats ago, beyond what the nearest cache costs.
double reuse_cycles(double distance, const Target *target);
