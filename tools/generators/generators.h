// Data sets that are computed rather than read: `generate("NAME", ...)`.
#pragma once

#include "runtime/data/protocol.h"

typedef struct {
  const Request *request; // whose first positional argument is the generator's name
  int threads;            // the data does not depend on it
  Protocol *protocol;     // takes the arguments that describe it; if NULL, they are errors
  // Counts the trajectories of a costly set, from one thread at a time. May be NULL.
  void (*report)(void *context, int64_t done, int64_t total);
  void *context;
} Generation;

// In memory, without the cache.
Dataset *generate(const Generation *generation, DataExtent extent, GError **error);

// A costly set is read from the cache as any file is, after it has been put there if need be.
Dataset *generate_cached(const Generation *generation, DataExtent extent, GError **error);

// The path of the set in the cache, for the caller to free. Puts it there if need be.
char *generate_into_cache(const Generation *generation, GError **error);

// Copies the set if the cache has it, but adds nothing to the cache. The file appears whole or not at all.
bool generate_into_file(const Generation *generation, const char *path, GError **error);
