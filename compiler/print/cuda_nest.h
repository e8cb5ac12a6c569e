#pragma once

#include "compiler/ir/kernel.h"

// Prints a nest as the inside of a namespace: the descriptions of its tiles, and a function `run` with the
// qualifier `inlining`. That takes the nest's arguments, an offset for each one that is on chip, and the
// number of the block among the nest's.
void print_cuda_nest(GString *out, const KernelIr *nest, Precision precision, const char *inlining);
