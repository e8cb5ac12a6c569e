// Everything that the caller holds a handle to. The memory of an object that has been destroyed lasts as long
// as something refers to it, so a stale reference can never be taken for a newer object.
#pragma once

#include "tests/cuda/doubles/driver/call.h"

typedef struct {
  const char *name;
  size_t bytes;
  void (*clear)(void *object); // may be NULL
} Kind;

// Zeroed. It is one of GLib's reference-counted boxes.
void *object_create(const Kind *kind);
void object_destroy(void *object);
// NULL unless it is alive.
const Kind *object_kind(const void *object);

bool demand_object(Call *call, const void *object, const Kind *kind);
// The whole of a function of the API that destroys an object.
CUresult destroy_on_request(const char *function, void *object, const Kind *kind);

// Complains of each object that is still alive, and destroys it.
void destroy_leaked_objects(void);
