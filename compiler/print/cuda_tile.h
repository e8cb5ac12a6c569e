// A tile product as a CUDA function: a description of its operands, given to the prelude's template. Tiles
// take most of a kernel's compile time, and many nests share one.
#pragma once

#include "compiler/print/cuda_definitions.h"
#include "compiler/print/nest.h"

// Gives the name of a namespace whose function `run`, with the qualifier `inlining`, leaves the tile at the
// start of shared memory.
const char *define_tile(Definitions *definitions, const KernelIr *nest, const TileProduct *product,
                        const char *inlining);
void print_tile_call(Printer *printer, const char *name, const TileProduct *product);

// Whether a 16-byte access could start at the address, whatever the counters.
bool address_is_aligned(const KernelIr *kernel, const Address *address);
