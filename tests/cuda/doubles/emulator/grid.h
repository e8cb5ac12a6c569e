// Runs a kernel on the calling thread: one block after another, each thread of a block on a fiber.
#pragma once

#include "tests/cuda/doubles/guarded.h"
#include "tests/cuda/doubles/shim/abi.h"

enum { WARP_LANES = 32, MOST_THREADS = 1024 };

typedef struct {
  const EmulatedKernel *kernel;
  const unsigned long long *arguments;
  EmulatedIndex blocks, threads;
  size_t shared_bytes;
  const Guarded *memory; // the allocations that the arguments point into
  int memory_count;
} Grid;

typedef struct {
  char *message; // NULL if all went well; for the caller to free
  int line;      // of the kernel's text, or 0
} GridFault;

// Stops at the first fault. Only one grid may run at a time.
GridFault grid_run(const Grid *grid);
