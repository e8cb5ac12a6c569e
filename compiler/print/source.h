// Prints kernel IR as C or CUDA. The two differ only in how a kernel gets its arguments and its tasks; all
// else that depends on the target is a function of the prelude.
#pragma once

#include "compiler/ir/kernel.h"

const char *print_prelude(Arena *arena, const Target *target);
void print_kernel(GString *out, const KernelIr *kernel, const Target *target, const char *name);

// One file with the prelude and every kernel, each under the source lines that use it.
void print_program(GString *out, const Program *program);

// A C literal of the float nearest to `value`.
void print_float(GString *out, double value);

// "file:line (scope)", with nothing in it that could end a comment or a line.
void print_origin(GString *out, Origin origin);
