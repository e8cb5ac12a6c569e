// Prints kernel IR as C or CUDA. nest.c prints what the two have in common, which is most of it; c_kernel.c
// and cuda_kernel.c add memory accesses, tiles, and the way that a kernel gets its arguments and its tasks.
#pragma once

#include "compiler/ir/kernel.h"

const char *print_prelude(Arena *arena, const Target *target);
// A kernel's name is made from its text, so the text has this in its place.
#define KERNEL_NAME_MARK "@"
void print_c_kernel(GString *out, const KernelIr *kernel);
void print_cuda_kernel(GString *out, const GridKernel *kernel, Precision precision);

// "prefix_" and 80 bits of a hash of the text, for the caller to free.
char *name_from_text(const char *prefix, const GString *text);

// One file with the prelude and every kernel, each under the source lines that use it.
void print_program(GString *out, const Program *program);

// A C literal of the float nearest to `value`.
void print_float(GString *out, double value);

// "file:line (scope)", with nothing in it that could end a comment or a line.
void print_origin(GString *out, Origin origin);
