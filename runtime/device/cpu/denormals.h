// Arithmetic on denormal numbers can be a hundred times slower, and gradients that die away are full of them.
#pragma once

#include <stdint.h>

// A thread's floating-point control register.
typedef uint64_t FloatMode;

#if defined(__x86_64__)
enum { FLUSH_DENORMALS = 1 << 15 | 1 << 6 }; // results, and operands

static inline FloatMode float_mode(void) {
  return __builtin_ia32_stmxcsr();
}
static inline void set_float_mode(FloatMode mode) {
  __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
enum { FLUSH_DENORMALS = 1 << 24 };

static inline FloatMode float_mode(void) {
  FloatMode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

static inline void set_float_mode(FloatMode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "the CPU device needs x86-64 or AArch64"
#endif

// Makes this thread treat them as zero, and gives the mode to restore.
static inline FloatMode flush_denormals(void) {
  FloatMode mode = float_mode();
  set_float_mode(mode | FLUSH_DENORMALS);
  return mode;
}
