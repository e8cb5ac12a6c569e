// Running a graph over many samples, a batch at a time, while the host stays ahead of the device.
#pragma once

#include "runtime/feeding/gathers.h"

// Large enough to keep every thread busy, unless large samples do that already. A power of two, so that data
// sets of many sizes share their kernels.
int64_t suitable_batch(int64_t samples, int64_t values_per_sample);

// Counts the results of several jobs.
typedef struct {
  void (*report)(void *context, int64_t done, int64_t total); // may be NULL
  void *context;
  int64_t done, total;
} Tally;

typedef struct {
  int64_t samples;
  int64_t repeats; // runs of the graph for each batch; more than 1 if it moves its own input on
  Draw (*draw)(void *context, int64_t sample);
  // Gets a sample's part of OUTPUT_PREDICTION. Within a repeat, samples come in order.
  bool (*keep)(void *context, int64_t sample, int64_t repeat, const float *values, GError **error);
  void *context;
} Job;

typedef struct Mapper Mapper;

// Parameters that the engine lacks get their initial values. It must have no other executable.
Mapper *mapper_create(Engine *engine, const Graph *graph, Source source, Tally *tally, GError **error);
void mapper_destroy(Mapper *mapper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mapper, mapper_destroy)

// Returns when every result has been kept.
bool mapper_run(Mapper *mapper, const Job *job, GError **error);
