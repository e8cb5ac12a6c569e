// The part of printing that is the same in C and in CUDA: a nest's values, and its control flow.
#pragma once

#include "compiler/ir/kernel.h"

#include <inttypes.h>

typedef struct Printer Printer;

// What differs between the two.
typedef struct {
  const char *integer; // the type of counters
  void (*load)(Printer *printer, const Address *address);
  // What comes before the pointer if `opening`, and else what comes between it and the value.
  void (*store_call)(Printer *printer, const Instruction *store, bool opening);
  void (*loop)(Printer *printer, LoopHead head);
  void (*tile_product)(Printer *printer, Value tile, const TileProduct *product);
  void (*tile_vector)(Printer *printer, const Instruction *instruction);
} Spelling;

struct Printer {
  GString *out;
  const KernelIr *kernel;
  const Spelling *spelling;
  char width[16]; // after the names of the functions that need the number of lanes
  int depth;
};

void put(Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_indent(Printer *printer);
void close_block(Printer *printer);

// "a0 + (4*i1)"
void print_pointer(Printer *printer, const Address *address);
// "splat(a0[4*i1])"
void print_splat(Printer *printer, const Address *address);
void print_serial_loop(Printer *printer, int counter, int64_t begin, int64_t end);
// "number / 4 % 3", for a digit with `below` values beneath it.
void print_digit(Printer *printer, const char *number, int64_t below, int64_t extent, bool leading);

// Takes the variable `task` apart into counters, prints the instructions, and closes every open block.
void print_nest(Printer *printer);
