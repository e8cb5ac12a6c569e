// What the doubles have been asked to do since the process began.
#pragma once

#include <stdint.h>

#define DOUBLE_COUNTS(X)                                                                                     \
  X(launches)         /* of kernels and library products, one by one and outside a capture */                \
  X(graph_launches)   /* calls of cuGraphLaunch */                                                           \
  X(graph_depth)      /* launches on the longest path of each of those graphs, which cannot overlap */       \
  X(kernels)          /* that have run, in a graph or not */                                                 \
  X(library_products) /* likewise */                                                                         \
  X(uploads)          /* likewise */                                                                         \
  X(downloads)        /* likewise */                                                                         \
  X(device_copies)    /* likewise */                                                                         \
  X(pageable_copies)  /* uploads and downloads that a real driver may make the host wait for */              \
  X(synchronizations) /* calls that wait for a stream or the context, as freeing memory does */              \
  X(event_waits)      /* calls of cuEventSynchronize */                                                      \
  X(allocations)      /* of device or pinned memory */                                                       \
  X(live_objects)     /* memory, streams, events, modules, graphs and cuBLASLt's objects, now */             \
  X(complaints)       /* refused calls, faults and leaks, whether the caller noticed or not */

typedef struct {
#define FIELD(name) int64_t name;
  DOUBLE_COUNTS(FIELD)
#undef FIELD
} DoubleCounts;

// The one function that the doubles export beside NVIDIA's.
__attribute__((visibility("default"))) void nsm_double_counts(DoubleCounts *copy);
