// Programs put together by hand, so that the devices are tested apart from the compiler.
#pragma once

#include "compiler/print/source.h"

// It lives in the arena.
static inline Program *empty_program(Arena *arena, Target target) {
  Program *program = ARENA_NEW(arena, Program, 1);
  *program = (Program){.arena = arena, .target = target, .prelude = print_prelude(arena, &target)};
  return program;
}

static inline int add_source(Program *program, const char *name, const char *source) {
  return VECTOR_PUSH(program->arena, program->kernels, (Kernel){.name = name, .source = source});
}

// Statements that use every function of the prelude, reading `p` and writing `out`.
#define WHOLE_VOCABULARY                                                                                     \
  "vec a = load(p), b = load_part(p + 40, 3), c = load_strided(p + 90, -3, 3);\n"                            \
  "store(out, op_exp(a) + op_log(b) + op_sin(c) + op_cos(a) + op_tanh(a) + op_erf(a) + op_sigmoid(b));\n"    \
  "store(out + 32, op_pow(a, b) + op_sqrt(a) + op_floor(a) + op_abs(b) + op_neg(c) + op_max(a, op_min(b, "   \
  "c)));\n"                                                                                                  \
  "store(out + 64, op_select(op_less(a, b), op_equal(a, c), op_less_equal(b, splat(NOT_A_NUMBER))));\n"      \
  "store_part(out + 96, 3, fold_sum(a) + fold_max(keep(a, 3, -INF)) + ramp(3, 2) + uniform(a, b, 77, 1));\n" \
  "store_strided(out + 128, 5, 3, load_indexed(p + row_of(a, 9), 1, 3, b, 7, 9));\n"
