// The limits that containers and batch schedulers set through Linux's control groups, of version 1 or 2.
#pragma once

#include <stdint.h>

// INT64_MAX where there is no limit.
typedef struct {
  int64_t processors; // the quota of time, rounded up
  int64_t memory_bytes;
} CgroupLimits;

// `root` is where the groups are mounted, and `membership` is the text of /proc/self/cgroup.
CgroupLimits cgroup_limits(const char *root, const char *membership);
