// What this machine offers to kernels.
#pragma once

#include <stdint.h>

// Floats in the widest vector.
int host_lanes(void);
// "AVX2", for people.
const char *host_vector_name(void);
int host_vector_registers(void);
// Of the last cache level that a core has to itself.
int64_t host_cache_bytes(void);
// The processors that affinity and cgroup limits leave to this process.
int host_threads(void);

// All that -march=native depends on: the processor's model and features. The caller frees it.
char *host_identity(void);

// The processors' worth of time, rounded up, that is granted to the control group named in `membership` (the
// text of /proc/self/cgroup) under the mount point `root`. INT_MAX if there is no limit.
int cgroup_processor_limit(const char *root, const char *membership);
