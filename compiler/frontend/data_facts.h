// What passes between a model and its data: facts when it is compiled, and variables when it runs.
#pragma once

#include "compiler/ir/shape.h"

#include <math.h>

typedef enum {
  POINTS_GRID,   // the product of one vector of coordinates for each axis
  POINTS_SHARED, // scattered, and the same for every trajectory
  POINTS_OWN,    // scattered, and each trajectory has its own
} PointsKind;

// How a model uses a data set. A data set's own facts leave this zero.
typedef struct {
  int64_t history;        // the frames of a start; 0 if it is one frame, with no axis for them
  Shape latent;           // of what `encode` makes of one frame; see module_find_latent
  int64_t runs, frames;   // of the training split
  int64_t frames_at_once; // that `predict_frames` is asked for
} DataUse;

typedef struct {
  Shape grid; // the space axes; scattered points lie along one, which is padded
  int64_t channels;
  PointsKind points;
  int dimensions;     // of scattered points
  int64_t parameters; // the numbers that belong to each trajectory
  int64_t statics;    // the channels of the fields that have no time
  bool has_gaps;      // whether some points are masked because their values are missing
  bool has_dropouts;  // whether, besides, some points are MISSING in some of their frames only
  DataUse use;
} DataFacts;

// In every channel of a point that a frame lacks. No value that is there can be infinite.
#define MISSING INFINITY

static inline int space_dimensions(DataFacts facts) {
  return facts.points == POINTS_GRID ? facts.grid.rank : facts.dimensions;
}

static inline bool has_mask(DataFacts facts) {
  return facts.points != POINTS_GRID || facts.has_gaps;
}

// Whether each trajectory has its own.
static inline bool has_own_masks(DataFacts facts) {
  return facts.points == POINTS_OWN || facts.has_gaps;
}

#define PARAMETER_PREFIX "param."
#define DATA_PREFIX "data."
#define STATE_PREFIX "state."
#define AVERAGE_PREFIX STATE_PREFIX "average:" // before a parameter's path: its running average
#define INPUT_PREFIX "input."
#define OUTPUT_PREFIX "output."
#define GRADIENT_PREFIX "grad."

// Of the training data. A model file keeps them.
#define DATA_MEAN "data.mean"                 // [channels]
#define DATA_STD "data.std"                   // [channels], never zero
#define DATA_ENCODED_MEAN "data.encoded.mean" // the same two for the last axis of the latent
#define DATA_ENCODED_STD "data.encoded.std"
#define DATA_STATIC_MEAN "data.static_mean" // and for the static fields and the parameters, if there are any
#define DATA_STATIC_STD "data.static_std"
#define DATA_PARAMETER_MEAN "data.parameter_mean"
#define DATA_PARAMETER_STD "data.parameter_std"
#define DATA_GRID "data.grid"         // [...grid, space axes], the coordinates of a grid's points
#define DATA_BOUNDS "data.bounds"     // [2, space axes], the least and the greatest coordinates
#define DATA_DURATION "data.duration" // a scalar: the longest lead time that training draws
#define DATA_STEP "data.step"         // a scalar: the time between the frames of a window or a history

// Of the samples at hand. A variable that is the same for all of them has a first axis of 1 and ROLE_STATE.
#define CASE_PREFIX INPUT_PREFIX "case."
#define CASE_POINTS CASE_PREFIX "x"              // [batch, ...grid, space axes]
#define CASE_MASK CASE_PREFIX "mask"             // [batch, ...grid, 1], if has_mask
#define CASE_PARAMETERS CASE_PREFIX "parameters" // [batch, parameters]
#define CASE_STATICS CASE_PREFIX "statics"       // [batch, ...grid, statics]
#define CASE_INDEX CASE_PREFIX "index"           // [batch]

// A state is a field [...grid, channels] in physical units, or a latent.
#define INPUT_START "input.u"                 // [batch, ...state], or [batch, frames, ...state]
#define INPUT_LEAD_TIME "input.t"             // [batch], counted from the start's last frame
#define INPUT_LEAD_TIMES "input.times"        // [frames at once], the same for all samples
#define INPUT_TARGET "input.target"           // [batch, ...state]
#define OUTPUT_PREDICTION "output.prediction" // [batch, ...state], or [batch, frames at once, ...state]
#define OUTPUT_LOSS "output.loss"             // a scalar
