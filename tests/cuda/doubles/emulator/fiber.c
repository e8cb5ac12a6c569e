#include "tests/cuda/doubles/emulator/fiber.h"

#include <glib.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

enum { STACK_BYTES = 512 << 10, PAGE_BYTES = 4096, CACHE_LINE = 64 };

// What swap_stacks leaves on a stack. That of a new fiber returns into enter_fiber, with its body in rbx.
typedef struct {
  void *r15, *r14, *r13, *r12;
  void (*rbx)(void);
  void *rbp;
  void (*return_address)(void);
} SavedRegisters;

void swap_stacks(void **save, void *load), enter_fiber(void), start_fiber(void (*body)(void));

__asm__(".pushsection .text\n"
        ".globl swap_stacks, enter_fiber\n"
        ".hidden swap_stacks, enter_fiber\n"
        "swap_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        "enter_fiber:\n"
        "  mov %rbx, %rdi\n"
        "  call start_fiber\n"
        ".popsection\n");

#ifdef NSM_SANITIZE
static Fiber *left;

static void announce_leaving(Fiber *from, const Fiber *to) {
  left = from;
  __sanitizer_start_switch_fiber(&from->fake_stack, to->stack, to->stack_bytes);
}

// This is also how the bounds of the thread's own stack are learnt.
static void announce_arrival(void *fake_stack) {
  __sanitizer_finish_switch_fiber(fake_stack, &left->stack, &left->stack_bytes);
}
#else
static void announce_leaving(G_GNUC_UNUSED Fiber *from, G_GNUC_UNUSED const Fiber *to) {}
static void announce_arrival(G_GNUC_UNUSED void *fake_stack) {}
#endif

void start_fiber(void (*body)(void)) {
  announce_arrival(NULL);
  body();
}

void fiber_create(Fiber *fiber, int number, void (*body)(void)) {
  char *stack =
      mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, PAGE_BYTES, PROT_NONE) != 0)
    g_error("no memory for the stack of an emulated thread");
  // The tops are staggered, or all of them would compete for the same few sets of the cache.
  SavedRegisters *saved = (SavedRegisters *)(stack + STACK_BYTES - number * 5 % 1024 * CACHE_LINE) - 1;
  *saved = (SavedRegisters){.rbx = body, .return_address = enter_fiber};
  *fiber = (Fiber){.stack_pointer = saved, .stack = stack, .stack_bytes = STACK_BYTES};
}

void fiber_destroy(Fiber *fiber) {
  ASAN_UNPOISON_MEMORY_REGION(fiber->stack, fiber->stack_bytes);
  munmap((void *)fiber->stack, fiber->stack_bytes);
}

void fiber_switch(Fiber *from, Fiber *to) {
  announce_leaving(from, to);
  swap_stacks(&from->stack_pointer, to->stack_pointer);
  announce_arrival(from->fake_stack);
}
