// All that the calls of nsm.h need to know of a model: its buffers, and how it moves in time. This folder is
// part of libnsm and of every exported model, so it needs only the C library.
#pragma once

#include "runtime/nsm.h"
#include "runtime/prediction/pace.h"

// The graphs. A model without a latent has only the second. Each has a twin that runs it backward.
typedef enum { MAP_ENCODE, MAP_MOVE, MAP_DECODE, MAP_COUNT } Map;
typedef enum { PASS_FORWARD, PASS_BACKWARD, PASS_COUNT } Pass;

// Each map has these four buffers. Its backward pass adds to the gradient of its input.
typedef enum { PORT_INPUT, PORT_OUTPUT, PORT_INPUT_GRADIENT, PORT_OUTPUT_GRADIENT, PORT_COUNT } Port;

typedef enum {
  BUFFER_HISTORY = MAP_COUNT * PORT_COUNT, // the fields of a start that has several to encode
  BUFFER_STATES,                           // [batch, ring, ...state]: state n of a rollout is at n % ring
  BUFFER_STATES_GRADIENT,
  BUFFER_LEAD_TIME,
  BUFFER_LEAD_TIMES,
  BUFFER_PARAMETERS,
  BUFFER_STATICS,
  BUFFER_POINTS,
  BUFFER_MASK,
  BUFFER_QUERY_POINTS,
  BUFFER_QUERY_MASK,
  BUFFER_CLOCK,
  BUFFER_SEED,
  BUFFER_START_GRADIENT,
  BUFFER_TIME_GRADIENT,
  // Every backward pass adds to those from here on.
  BUFFER_LEAD_TIME_GRADIENT,
  BUFFER_PARAMETERS_GRADIENT,
  BUFFER_STATICS_GRADIENT,
  BUFFER_POINTS_GRADIENT,
  BUFFER_QUERY_POINTS_GRADIENT,
  BUFFER_COUNT
} Buffer;

static inline Buffer port_of(Map map, Port port) {
  return (Buffer)(map * PORT_COUNT + port);
}

// An array of nsm.h. Each of its rows is `width` values of the caller's, and in the buffer then the padding
// of scattered points.
typedef struct {
  int rank; // 0 if the model has no such array
  int64_t shape[NSM_MAX_RANK];
  Buffer buffer;
  int64_t rows, width;
  bool is_required; // whether it has no default
} ArrayLayout;

enum { SEED_BITS = 24 };

// It has no pointers: an export keeps it as bytes.
typedef struct {
  nsm_options options; // with the defaults spelt out
  char description[512];
  Pace pace;
  double time_step, duration; // as nsm.h gives them
  int64_t batch;
  int64_t given;                  // the states that a run of MAP_MOVE starts from
  int64_t frames;                 // and those that it gives
  int64_t ring;                   // 0 if the ports hold every state that is needed again
  int64_t state_size, field_size; // of one sample: what is moved, and what is encoded
  bool is_random[MAP_COUNT];
  int64_t floats[BUFFER_COUNT]; // 0 for a buffer that the model has no use for
  ArrayLayout arrays[NSM_ARRAY_COUNT];
  char names[NSM_STATICS + 1][4096]; // for nsm_names; those of the start are the field's too
} Blueprint;

static inline bool has_map(const Blueprint *blueprint, Map map) {
  return blueprint->floats[port_of(map, PORT_INPUT)] > 0;
}
