// Work that the GPU has been given. None of it runs until the host waits, and then in any order that its
// dependences allow, and no more of it than that order takes to end the wait.
#pragma once

#include "tests/cuda/doubles/driver/objects.h"

// The first member of each kind of work. It never changes, which is how a graph freezes its arguments.
typedef struct Work {
  void (*run)(const struct Work *work);
  GPtrArray *uses; // objects, which must still be alive whenever it runs
} Work;

void *work_create(size_t bytes, void (*run)(const Work *work));
void work_use(Work *work, void *object);
void work_release(void *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Work, work_release)

// One run of some work, or a mere mark. It is one of GLib's reference-counted boxes.
typedef struct {
  bool done;
  int64_t done_at; // microseconds
  int64_t rank;    // the lowest of those that can run goes first
  Work *work;
  int unmet;
  GSList *followers;
} Step;

// Each argument may be NULL. The caller releases the result.
Step *queue_add(Work *work, Step *after, Step *also_after);

void queue_run_until(const Step *step);
void queue_run_one(void);
void queue_run_all(void);
