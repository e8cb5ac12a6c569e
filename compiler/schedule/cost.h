// The one model of the target by which layouts, tiles, vector loops and fusions are chosen. Its unit is a
// cycle of a core that starts two vector multiply-adds and two loads a cycle; only ratios matter.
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
  int replicas;    // vectors of that loop in each trip
  int row_loop;    // of a tiled stage; may be NO_LOOP
  int rows;
  double cycles;
} Mapping;

Mapping choose_mapping(const Stage *stage, const Target *target);
