#include "compiler/ir/arena.h"

#include <stdalign.h>
#include <string.h>

// ASan sees only whole chunks, unless it is told where each block ends and there is a gap before the next.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 64 * 1024, FIRST_CAPACITY = 4 };

struct Arena {
  GPtrArray *chunks;
  char *current; // the chunk that small blocks come from; it is not in `chunks`
  char *next;

  size_t left;
};

Arena *arena_create(void) {
  Arena *arena = g_new0(Arena, 1);
  arena->chunks = g_ptr_array_new_with_free_func(g_free);
  return arena;
}

void arena_destroy(Arena *arena) {
  if (!arena)
    return;
  g_ptr_array_unref(arena->chunks);
  g_free(arena->current);
  g_free(arena);
}

static void start_chunk(Arena *arena) {
  arena->next = arena->current;
  arena->left = CHUNK_BYTES;
  ASAN_POISON_MEMORY_REGION(arena->current, CHUNK_BYTES);
}

// Passes empty their scratch arenas very often, having used little of them.
void arena_empty(Arena *arena) {
  g_ptr_array_set_size(arena->chunks, 0);
  if (!arena->current)
    return;
  ASAN_UNPOISON_MEMORY_REGION(arena->current, CHUNK_BYTES);
  memset(arena->current, 0, CHUNK_BYTES - arena->left);
  start_chunk(arena);
}

static void *add_chunk(Arena *arena, size_t count, size_t size) {
  void *chunk = g_malloc0_n(count, size);
  g_ptr_array_add(arena->chunks, chunk);
  return chunk;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (!g_size_checked_mul(&bytes, count, size) || bytes > CHUNK_BYTES / 4)
    return add_chunk(arena, count, size);
  size_t taken =
      (MAX(bytes, 1) + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t) + GAP_BYTES;
  if (taken > arena->left) {
    g_ptr_array_add(arena->chunks, arena->current);
    arena->current = g_malloc0(CHUNK_BYTES);
    start_chunk(arena);
  }
  void *block = arena->next;
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  arena->next += taken;
  arena->left -= taken;
  return block;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *copy = arena_allocate(arena, count, size);
  return count && size ? memcpy(copy, items, count * size) : copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_ptr_array_add(arena->chunks, text);
  return text;
}

void *arena_make_room(Arena *arena, void *items, int count, int *capacity, size_t size) {
  if (count < *capacity)
    return items;
  *capacity = MAX(FIRST_CAPACITY, 2 * count);
  void *larger = arena_allocate(arena, *capacity, size);
  return count ? memcpy(larger, items, count * size) : larger;
}
