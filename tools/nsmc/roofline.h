// The most that a device does, measured by running a product and a streaming pass on it. Rates are per second
// of a profile, whose times are summed over threads: on a CPU they are those of one thread among busy others.
#pragma once

#include "runtime/engine.h"

typedef struct {
  int64_t working_bytes;
  double bytes_per_second; // read and written
} StreamRoof;

enum { MOST_STREAMS = 6 };

typedef struct {
  double flops_per_second;
  // From the smallest working set to the largest, and none faster than the one before it.
  StreamRoof streams[MOST_STREAMS];
  int stream_count;
} Roofs;

// Takes a fraction of a second, once its kernels are in the cache.
bool roofs_measure(Engine *engine, Roofs *roofs, GError **error);

// That of the largest measured working set which is no larger than this one, or else of the smallest.
double roofs_bandwidth(const Roofs *roofs, int64_t working_bytes);
