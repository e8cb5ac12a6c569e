// A forecast beside the truth, one field of one frame at a time.
#pragma once

#include "runtime/prediction/forecast.h"

// `truth` has the runs that the rollout started from, at the points of its results.
typedef struct {
  const Dataset *truth;
  const Rollout *rollout;
  const Forecast *forecast;
} Outcome;

typedef struct {
  int64_t run, shown, channel;
} FieldIndex;

// One channel of a frame, without its padding.
typedef struct {
  const float *values, *mask; // the mask may be NULL
  int64_t points, stride;
} Field;

Field true_field(const Outcome *outcome, FieldIndex index);
Field predicted_field(const Outcome *outcome, FieldIndex index);
// Of an ensemble.
Field spread_field(const Outcome *outcome, FieldIndex index);
// The start's last frame, for all the later ones.
Field persistent_field(const Outcome *outcome, FieldIndex index);

static inline double value_at(Field field, int64_t point) {
  return field.values[point * field.stride];
}

static inline bool has_point(Field field, int64_t point) {
  return (!field.mask || field.mask[point] != 0) && field.values[point * field.stride] != MISSING;
}

// Over the points that both fields have. Without any, the means are NaN.
typedef struct {
  double points;
  double errors, squares; // sums of squares: of guess - truth, and of the truth
  double largest_error;
  double guess_mean, true_mean;
  double guess_scatter, true_scatter, products; // sums of squares and of products, about those means
} Moments;

Moments sum_moments(Field guess, Field truth);

// The name of its data set, or that which `nsmc predict` would give it. The caller frees it.
char *channel_name(const Dataset *dataset, int64_t channel);
