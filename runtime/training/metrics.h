// How far predictions are from the truth, in physical units, over all frames but the given first.
#pragma once

#include "runtime/data/dataset.h"

typedef struct {
  // |prediction - truth| / |truth| over a whole trajectory, then the mean over trajectories. One whose truth
  // is zero has no such ratio and is left out; if all are, this is 0.
  double relative_l2;
  double mse;
} Errors;

typedef struct {
  Errors model;
  Errors persistence;           // of predicting that the first frame never changes
  int64_t trajectories, frames; // that were scored
} Metrics;

// `prediction` has the part's size, and at least two frames.
Metrics measure_errors(const Dataset *truth, DataPart part, const Dataset *prediction);

// A new reference.
json_t *metrics_to_json(const Metrics *metrics);
