#include "tests/cuda/doubles/guarded.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_WORDS = 7 * 64, GUARD_BYTES = 4 * GUARD_WORDS };

// A signalling NaN, since arithmetic in place would leave a quiet one as it was.
static const uint32_t GUARD[GUARD_WORDS] = {[0 ... GUARD_WORDS - 1] = 0x7fa5a5a5};

static void seal_guards(Guarded memory) {
  ASAN_POISON_MEMORY_REGION(memory.start - GUARD_BYTES, GUARD_BYTES);
  ASAN_POISON_MEMORY_REGION(memory.start + memory.bytes, GUARD_BYTES);
}

Guarded guarded_allocate(size_t bytes) {
  void *block = NULL;
  if (posix_memalign(&block, 512, bytes + 2 * GUARD_BYTES) != 0)
    return (Guarded){0};
  Guarded memory = {(char *)block + GUARD_BYTES, bytes};
  memcpy(block, GUARD, GUARD_BYTES);
  memset(memory.start, POISON, bytes);
  memcpy(memory.start + bytes, GUARD, GUARD_BYTES);
  seal_guards(memory);
  return memory;
}

void guarded_free(Guarded memory) {
  free(memory.start - GUARD_BYTES);
}

bool guarded_holds(Guarded memory, const void *start, size_t bytes) {
  uintptr_t offset = (uintptr_t)start - (uintptr_t)memory.start;
  return offset < memory.bytes && bytes <= memory.bytes - offset;
}

bool guards_are_intact(Guarded memory) {
  ASAN_UNPOISON_MEMORY_REGION(memory.start - GUARD_BYTES, GUARD_BYTES);
  ASAN_UNPOISON_MEMORY_REGION(memory.start + memory.bytes, GUARD_BYTES);
  bool intact = memcmp(memory.start - GUARD_BYTES, GUARD, GUARD_BYTES) == 0 &&
                memcmp(memory.start + memory.bytes, GUARD, GUARD_BYTES) == 0;
  seal_guards(memory);
  return intact;
}
