// The scheduler. A thread runs until it must wait, and a warp until none of its threads can run, so that each
// gets as far ahead of the others as a GPU would ever let it. A thread takes a fiber only when it starts, and
// leaves it to the next when it ends, so threads that never wait run as a plain loop on one stack.
#include "tests/cuda/doubles/emulator/block.h"

#include "tests/cuda/doubles/emulator/async_copy.h"
#include "tests/cuda/doubles/emulator/fiber.h"
#include "tests/cuda/doubles/order.h"

#include <pmmintrin.h>
#include <string.h>

enum { NO_THREAD = -1 };

typedef struct {
  EmulatedIndex index;
  Fiber *fiber; // NULL before it starts and after it ends
  // Where it waits for its warp.
  const WarpOperation *operation;
  unsigned mask;
  int line;
} Thread;

typedef struct {
  unsigned lanes, ready, meeting; // those that exist, can run, and wait for the warp
  void *operands[WARP_LANES];
} Warp;

static struct {
  const Grid *grid;
  Order order;
  Thread threads[MOST_THREADS];
  Warp warps[MOST_THREADS / WARP_LANES];
  int thread_count, running, ended, at_barrier, barrier_line;
  unsigned ready_warps;
  GridFault fault;
} block;

static struct {
  Fiber host, all[MOST_THREADS], *idle[MOST_THREADS], *running;
  int count, idle_count;
} fibers;

EmulatedIndex threadIdx, blockIdx, blockDim, gridDim;
float *emulated_shared_memory;

const Grid *running_grid(void) {
  return block.grid;
}

int running_thread(void) {
  return block.running;
}

static void switch_to(Fiber *to) {
  Fiber *from = fibers.running;
  fibers.running = to;
  if (to != from)
    fiber_switch(from, to);
}

void thread_fault(int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *cause = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  block.fault =
      (GridFault){g_strdup_printf("block %u, thread %d: %s", blockIdx.x, block.running, cause), line};
  g_free(cause);
  switch_to(&fibers.host);
  g_assert_not_reached();
}

// ---- Choosing a thread

static void make_all_ready(void) {
  int warps = (block.thread_count + WARP_LANES - 1) / WARP_LANES;
  for (int i = 0; i < warps; i++)
    block.warps[i].ready = block.warps[i].lanes;
  block.ready_warps = ~0U >> (32 - warps);
  block.at_barrier = 0;
}

static G_NORETURN void report_deadlock(void) {
  for (int i = 0; i < block.thread_count; i++) {
    const Thread *thread = &block.threads[i];
    if (block.warps[i / WARP_LANES].meeting >> i % WARP_LANES & 1) {
      block.running = i;
      thread_fault(thread->line, "divergent %s: some lanes of the mask %08x never come to it",
                   thread->operation->name, thread->mask);
    }
  }
  thread_fault(block.barrier_line, "divergent barrier: %d threads wait at it and %d have ended",
               block.at_barrier, block.ended);
}

static int choose_thread_of(int warp) {
  int lane = order_pick_bit(&block.order, block.warps[warp].ready);
  block.warps[warp].ready &= ~(1U << lane);
  block.running = warp * WARP_LANES + lane;
  threadIdx = block.threads[block.running].index;
  return block.running;
}

static int choose_thread(void) {
  int warp = block.running / WARP_LANES;
  if (block.warps[warp].ready)
    return choose_thread_of(warp);
  block.ready_warps &= ~(1U << warp);
  if (block.ended == block.thread_count)
    return NO_THREAD;
  if (block.at_barrier == block.thread_count)
    make_all_ready();
  if (!block.ready_warps)
    report_deadlock();
  return choose_thread_of(order_pick_bit(&block.order, block.ready_warps));
}

// ---- Running threads

static void run_threads(void);

static Fiber *take_fiber(void) {
  if (fibers.idle_count > 0)
    return fibers.idle[--fibers.idle_count];
  Fiber *fiber = &fibers.all[fibers.count];
  fiber_create(fiber, fibers.count++, run_threads);
  return fiber;
}

// The body of every fiber.
static void run_threads(void) {
  for (;;) {
    Thread *thread = &block.threads[block.running];
    thread->fiber = fibers.running;
    block.grid->kernel->run(block.grid->arguments);
    thread->fiber = NULL;
    async_copies_forget(block.running);
    block.ended++;
    int next = choose_thread();
    Fiber *waiting = next == NO_THREAD ? &fibers.host : block.threads[next].fiber;
    if (waiting) {
      fibers.idle[fibers.idle_count++] = fibers.running;
      switch_to(waiting);
    }
  }
}

static void yield(void) {
  Fiber *waiting = block.threads[choose_thread()].fiber;
  switch_to(waiting ? waiting : take_fiber());
}

void emulated_sync_threads(int line) {
  if (block.at_barrier++ > 0 && line != block.barrier_line)
    thread_fault(line, "divergent barrier: other threads wait at line %d", block.barrier_line);
  block.barrier_line = line;
  yield();
}

// Lanes that wait under another mask may yet be let go by their own partners, and come here later.
static bool all_have_come(const Thread *own, const Thread *first_of_warp) {
  for (unsigned lanes = own->mask; lanes; lanes &= lanes - 1) {
    const Thread *other = &first_of_warp[__builtin_ctz(lanes)];
    if (other->mask != own->mask || other->operation != own->operation || other->line != own->line)
      return false;
  }
  return true;
}

void meet_warp(const WarpOperation *operation, unsigned mask, void *operands, int line) {
  Thread *thread = &block.threads[block.running];
  Warp *warp = &block.warps[block.running / WARP_LANES];
  int lane = block.running % WARP_LANES;
  if (!(mask >> lane & 1))
    thread_fault(line, "the mask %08x of a %s leaves out its caller", mask, operation->name);
  thread->operation = operation;
  thread->mask = mask;
  thread->line = line;
  warp->operands[lane] = operands;
  warp->meeting |= 1U << lane;
  if ((warp->meeting & mask) == mask && all_have_come(thread, thread - lane)) {
    if (operation->perform)
      operation->perform(mask, warp->operands);
    warp->meeting &= ~mask;
    warp->ready |= mask;
  }
  yield();
}

// ---- Running blocks

static EmulatedIndex index_in(EmulatedIndex size, int64_t number) {
  return (EmulatedIndex){number % size.x, number / size.x % size.y, number / size.x / size.y};
}

static void begin_grid(const Grid *grid) {
  block.grid = grid;
  block.order = order_begin();
  block.fault = (GridFault){0};
  block.thread_count = (int)(grid->threads.x * grid->threads.y * grid->threads.z);
  memset(block.warps, 0, sizeof block.warps);
  for (int i = 0; i < block.thread_count; i++) {
    block.threads[i] = (Thread){.index = index_in(grid->threads, i)};
    block.warps[i / WARP_LANES].lanes |= 1U << i % WARP_LANES;
  }
  blockDim = grid->threads;
  gridDim = grid->blocks;
  fibers.running = &fibers.host;
}

static void run_block(int64_t number) {
  blockIdx = index_in(gridDim, number);
  memset(emulated_shared_memory, POISON, block.grid->shared_bytes);
  block.ended = 0;
  make_all_ready();
  choose_thread_of(order_pick_bit(&block.order, block.ready_warps));
  switch_to(take_fiber());
}

// After a fault they stand in the middle of a kernel.
static void abandon_threads(void) {
  for (int i = 0; i < fibers.count; i++)
    fiber_destroy(&fibers.all[i]);
  fibers.count = fibers.idle_count = 0;
  for (int i = 0; i < block.thread_count; i++)
    async_copies_forget(i);
}

static char *find_overrun(const Grid *grid, Guarded shared) {
  if (!guards_are_intact(shared))
    return g_strdup_printf("a write beyond the %zu bytes of shared memory", shared.bytes);
  for (int i = 0; i < grid->memory_count; i++)
    if (!guards_are_intact(grid->memory[i]))
      return g_strdup_printf("a write beyond an allocation of %zu bytes", grid->memory[i].bytes);
  return NULL;
}

GridFault grid_run(const Grid *grid) {
  begin_grid(grid);
  Guarded shared = guarded_allocate(grid->shared_bytes);
  emulated_shared_memory = (float *)shared.start;
  int64_t count = (int64_t)gridDim.x * gridDim.y * gridDim.z;
  g_autofree int64_t *numbers = order_permutation(&block.order, count);
  unsigned control = _mm_getcsr();
  _mm_setcsr(control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); // as --ftz=true does
  for (int64_t i = 0; i < count && !block.fault.message; i++)
    run_block(numbers[i]);
  _mm_setcsr(control);
  if (block.fault.message)
    abandon_threads();
  else
    block.fault.message = find_overrun(grid, shared);
  guarded_free(shared);
  return block.fault;
}

void emulated_misaligned(int bytes) {
  thread_fault(0, "a misaligned access to a vector of %d bytes", bytes);
}
