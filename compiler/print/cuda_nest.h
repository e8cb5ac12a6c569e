#pragma once

#include "compiler/ir/kernel.h"
#include "compiler/print/cuda_definitions.h"

// Gives the name of a namespace with a function `run` that has the qualifier `inlining`. That takes the
// nest's arguments, an offset for each one that is on chip, and the number of the block among the nest's.
const char *define_nest(Definitions *definitions, const KernelIr *nest, const char *inlining);
