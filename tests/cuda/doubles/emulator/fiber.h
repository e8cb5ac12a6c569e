// A stack and a place in it to go on from. A switch saves six registers and makes no system call, which is
// why this is not swapcontext.
#pragma once

#include <stddef.h>

// All zeros stands for the thread's own stack.
typedef struct {
  void *stack_pointer;
  const void *stack;
  size_t stack_bytes;
  void *fake_stack; // AddressSanitizer's
} Fiber;

// The first switch to it calls `body`, which must not return. `number` tells the fibers apart.
void fiber_create(Fiber *fiber, int number, void (*body)(void));
// Wherever it stands.
void fiber_destroy(Fiber *fiber);

// Returns when another fiber switches back to `from`.
void fiber_switch(Fiber *from, Fiber *to);
