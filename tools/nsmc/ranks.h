// This process as one of several that mpirun or srun started. Only the leader speaks, unless another fails
// alone.
#pragma once

#include "runtime/cluster/cluster.h"
#include "tools/nsmc/settings.h"

// Leaves `cluster` NULL if the process is alone. Else it gives the settings this rank's GPU, and by default
// its share of the processors.
bool ranks_join(Settings *settings, Cluster **cluster, GError **error);

// Fails on every rank unless all give the same text.
bool ranks_check_same(const char *text, const char *complaint, GError **error);

// From the first call on, the process ends if the next does not come within the timeout.
void ranks_note_progress(void);

// After which each goes on alone.
void ranks_leave(void);
// The same after a failure, which takes the others along. It calls `report` if this rank is the one to.
void ranks_fail(void (*report)(const void *context), const void *context, int status);
