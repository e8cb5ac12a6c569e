// Device memory and pinned memory. Each allocation is a guarded block of the host's heap, and an object.
#pragma once

#include "tests/cuda/doubles/driver/queue.h"
#include "tests/cuda/doubles/guarded.h"

// The allocation, of either kind, that holds all these bytes; or NULL.
Guarded *find_allocation(const void *start, size_t bytes);

// That one device allocation holds all these bytes, which the work is then noted to use.
bool demand_device_memory(Call *call, Work *work, const void *start, size_t bytes, const char *what);
