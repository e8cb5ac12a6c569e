// Threads that help the caller with one job at a time.
#pragma once

#include "compiler/ir/error.h"

typedef struct Pool Pool;

// The caller counts as one of the `workers`.
Pool *pool_create(int workers, GError **error);
void pool_destroy(Pool *pool);

// A job claims pieces of work until none is left.
typedef void PoolJob(void *context, int worker);

// Runs the job as worker 0, and at most once on each other worker; returns when all who began it are done.
// Workers that are asleep or descheduled until the caller's own call returns miss the job, and delay nobody.
void pool_run(Pool *pool, PoolJob *job, void *context);
