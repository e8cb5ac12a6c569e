// NVIDIA's libraries are opened at run time, so that one binary serves machines with and without them.
#pragma once

#include "runtime/error.h"

// A function, and the offset of its pointer in a table of them.
typedef struct {
  const char *name;
  size_t offset;
} LibrarySymbol;

typedef struct {
  const char *title;            // for people
  const char *variable;         // of the environment; if set, it is the only path that is tried
  const char *const *paths;     // ends with NULL
  const LibrarySymbol *symbols; // ends with a NULL name
} Library;

// Fills in the table. The library stays loaded until the process ends, since it may have started threads.
// One that cannot be loaded is ENGINE_ERROR_ABSENT.
bool library_open(const Library *library, void *table, GError **error);
