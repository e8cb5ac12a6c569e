// Modules, which are the shared objects that the NVRTC double makes, and their functions.
#pragma once

#include "tests/cuda/doubles/driver/objects.h"
#include "tests/cuda/doubles/shim/abi.h"

struct CUfunc_st {
  char *name;
  const EmulatedKernel *kernel;
  const char *text; // of its whole module
  int most_shared_bytes;
};

extern const Kind FUNCTION;
