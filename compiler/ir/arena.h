// Memory that lives as long as its owner (a module, a graph, a compilation) and is freed all at once.
#pragma once

#include <glib.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_destroy)

// Frees everything in the arena, which stays usable.
void arena_empty(Arena *arena);

// Zeroed and aligned for any type; never NULL.
void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

// A growing array in an arena, empty when zeroed. Growing moves the items, but leaves the old copy readable.
#define VECTOR(Type)                                                                                         \
  struct {                                                                                                   \
    Type *items;                                                                                             \
    int count, capacity;                                                                                     \
  }

// Appends an item and gives its index. The item's expression must not itself push onto the vector.
#define VECTOR_PUSH(arena, vector, ...)                                                                      \
  ((vector).items = arena_make_room(arena, (vector).items, (vector).count, &(vector).capacity,               \
                                    sizeof(__typeof__(*(vector).items))),                                    \
   (vector).items[(vector).count] = (__VA_ARGS__), (vector).count++)

void *arena_make_room(Arena *arena, void *items, int count, int *capacity, size_t size);
