// What this machine offers to kernels.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Floats in the widest vector.
int host_lanes(void);
bool host_gains_from_bf16(void);
// "AVX2", for people.
const char *host_vector_name(void);
// Of the usual processor of this architecture whose vectors have that many lanes.
int host_vector_registers(int lanes);
// Of the last cache level that a core has to itself.
int64_t host_cache_bytes(void);
// The processors that affinity and cgroup limits leave to this process.
int host_threads(void);
// The memory, swap included, that the machine has and cgroup limits allow.
int64_t host_memory_bytes(void);

// All that -march=native depends on: the processor's model and features. The caller frees it.
char *host_identity(void);
