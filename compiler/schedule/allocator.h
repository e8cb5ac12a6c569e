// Fixed offsets for blocks of memory whose lifetimes are known, by best fit in order of birth.
#pragma once

#include "compiler/ir/arena.h"

#include <stdint.h>

typedef struct {
  int64_t size;    // in floats
  int first, last; // the times at which it is in use, both included
  int64_t *offset;
} SpaceRequest;

typedef VECTOR(SpaceRequest) SpaceRequests;

// Sets each offset, to a whole number of cache lines, and gives the space that all need. Reorders the
// requests.
int64_t place_requests(SpaceRequests *requests);
