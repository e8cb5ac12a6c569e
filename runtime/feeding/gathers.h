// Where a graph's inputs come from. Each is some rows of a table on the host, or a number, for each sample.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/engine.h"

// Runs of states, and the runs whose points and parameters go with them.
typedef struct {
  const Dataset *states; // NULL if the caller writes those inputs itself
  DataPart part;
  const Dataset *cases;
  DataPart case_part;
  int64_t copies;  // consecutive runs of states that share a case
  int64_t spacing; // from one frame of INPUT_START to the next
} Source;

Source source_of(const Dataset *dataset, DataPart part);
// The same cases, for all the runs of other states.
Source source_with_states(Source source, const Dataset *states);

typedef struct {
  Sample sample;
  double lead_time;
  int64_t number;
} Draw;

typedef struct {
  const char *name;
  Shape shape;
  const Store *table; // NULL if what is picked is the value itself
  int64_t rows, width;
  int64_t picks; // for each sample
  double (*pick)(const Source *source, const Draw *draw, int64_t which);
} Gather;

enum { MAX_GATHERS = 8 };

typedef struct {
  Source source;
  int64_t batch;
  int count;
  Gather items[MAX_GATHERS];
} Gathers;

// Those of the graph's inputs that differ from sample to sample. The source's data sets must outlive them.
Gathers list_gathers(const Graph *graph, Source source);

// The values of one input, for draws of which there is one for each sample.
bool gather_fill(const Gathers *gathers, const Gather *gather, const Draw *draws, float *values,
                 GError **error);
// Those of all, one input after another: so many floats.
int64_t gathers_size(const Gathers *gathers);
bool gathers_fill_all(const Gathers *gathers, const Draw *draws, float *values, GError **error);
// Has the disk fetch what filling will read.
void gathers_prefetch(const Gathers *gathers, const Draw *draws);

// Drops the inputs, outputs and state that the last executable left, whose shapes the next may not share, and
// writes the inputs that are the same for all samples.
bool prepare_inputs(Engine *engine, const Graph *graph, const Source *source, GError **error);
