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
