#include "tests/cuda/doubles/emulator/async_copy.h"

#include "tests/cuda/doubles/emulator/block.h"

#include <stdint.h>
#include <string.h>

typedef struct {
  float *shared;
  const float *global;
  int bytes, group;
} Copy;

typedef struct {
  Copy *items; // oldest first
  int count, capacity;
  int open_group; // the one that the next commit closes
} Copies;

static Copies under_way[MOST_THREADS];

void async_copies_forget(int thread) {
  under_way[thread].count = under_way[thread].open_group = 0;
}

// Successive copies mostly read the same allocation, so the search begins where the last one ended.
static bool is_in_arguments(const Grid *grid, const float *global, int bytes) {
  static int last;
  for (int tried = 0; tried < grid->memory_count; tried++, last++) {
    last = last < grid->memory_count ? last : 0;
    if (guarded_holds(grid->memory[last], global, bytes))
      return true;
  }
  return false;
}

void emulated_copy_async(float *shared, const float *global, int bytes, int line) {
  const Grid *grid = running_grid();
  if (((uintptr_t)shared | (uintptr_t)global) & (bytes - 1))
    thread_fault(line, "a misaligned cp.async of %d bytes", bytes);
  if (!guarded_holds((Guarded){(char *)emulated_shared_memory, grid->shared_bytes}, shared, bytes))
    thread_fault(line, "a cp.async beyond the %zu bytes of shared memory", grid->shared_bytes);
  if (global && !is_in_arguments(grid, global, bytes))
    thread_fault(line, "a cp.async from beyond the allocations that the kernel was given");
  Copies *copies = &under_way[running_thread()];
  if (copies->count == copies->capacity) {
    copies->capacity = 2 * copies->capacity + 16;
    copies->items = g_renew(Copy, copies->items, copies->capacity);
  }
  copies->items[copies->count++] = (Copy){shared, global, bytes, copies->open_group};
  memset(shared, POISON, bytes);
}

void emulated_copy_commit(void) {
  under_way[running_thread()].open_group++;
}

void emulated_copy_wait(int pending) {
  Copies *copies = &under_way[running_thread()];
  int kept = 0;
  for (int i = 0; i < copies->count; i++) {
    Copy copy = copies->items[i];
    if (copy.group >= copies->open_group - pending)
      copies->items[kept++] = copy;
    else if (copy.global)
      memcpy(copy.shared, copy.global, copy.bytes);
    else
      memset(copy.shared, 0, copy.bytes);
  }
  copies->count = kept;
}
