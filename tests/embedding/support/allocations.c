#include "tests/embedding/support/allocations.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_long count;

long allocations_so_far(void) {
  return count;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are the C library's and the sanitizer's own names.
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void *start, size_t bytes);
void __sanitizer_malloc_hook(const volatile void *start, size_t bytes) {
  (void)start;
  (void)bytes;
  count++;
}
#else
#define COUNTED(name, real, parameters, arguments)                                                           \
  void *real parameters, *name parameters;                                                                   \
  void *name parameters {                                                                                    \
    count++;                                                                                                 \
    return real arguments;                                                                                   \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
COUNTED(malloc, __libc_malloc, (size_t bytes), (bytes))
COUNTED(calloc, __libc_calloc, (size_t items, size_t bytes), (items, bytes))
COUNTED(realloc, __libc_realloc, (void *start, size_t bytes), (start, bytes))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))
// NOLINTEND(bugprone-macro-parentheses)

int posix_memalign(void **start, size_t alignment, size_t bytes);
int posix_memalign(void **start, size_t alignment, size_t bytes) {
  return (*start = aligned_alloc(alignment, bytes)) ? 0 : ENOMEM;
}
#endif
// NOLINTEND(bugprone-reserved-identifier)
