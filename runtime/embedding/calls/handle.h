// What lies behind an nsm_model. Each function that gives a bool leaves a message in it when it fails.
#pragma once

#include "runtime/embedding/calls/blueprint.h"

// An export is one file, and keeps these to itself.
#ifdef IS_EXPORT
#define INTERNAL static
#else
#define INTERNAL __attribute__((visibility("hidden")))
#endif

// One run of MAP_MOVE, with all that it takes to repeat it.
typedef struct {
  int64_t anchor; // the first of the states that it started from
  double lead_time;
  int64_t draw;
  bool is_built_on; // whether a later run started from one of its results
} Run;

// The states of a rollout are numbered as they are made, from the given ones on.
typedef struct {
  bool has_begun;
  int64_t states, runs; // so far
  int64_t anchor;       // the first of the states in the input of MAP_MOVE
  int64_t current;      // the state at `time`
  double time, anchor_time;
  int64_t steps; // since the anchor, of a model that has a step
  int64_t encoding_draw, decoding_draw;
  bool is_decoded, is_differentiated;
  bool can_be_repeated; // false once an input has changed under it
} Journey;

typedef struct Backend Backend;

struct nsm_model {
  bool is_loaded, has_failed;
  // The backend sets these four.
  Backend *backend;
  Blueprint blueprint;
  float *buffers[BUFFER_COUNT];
  bool is_on_host; // else those are a GPU's addresses

  bool is_set[NSM_ARRAY_COUNT];
  float *staging; // on the host: room for a row of any array, or a number for each sample
  float *times;   // the host's copy of NSM_TIMES
  Run *tape;      // the first options.gradient_steps runs
  Journey journey;
  int64_t draw; // the seed above SEED_BITS, and below them the runs that have drawn random numbers
  int64_t seed; // as BUFFER_SEED has it
  char message[4096];
};

// Gives false.
INTERNAL bool refuse(nsm_model *model, const char *format, ...) __attribute__((format(printf, 2, 3)));

// ---- The backend: libnsm's engine, or the tables of an export

INTERNAL bool backend_open(nsm_model *model, const char *path, const nsm_options *options);
// After a failure to open too.
INTERNAL void backend_close(nsm_model *model);
INTERNAL bool backend_run(nsm_model *model, Map map, Pass pass);
// Kernels may have kept something that they made of the buffer's old values.
INTERNAL void backend_note_write(nsm_model *model, Buffer buffer);

typedef enum { ROUTE_IN, ROUTE_OUT, ROUTE_WITHIN, ROUTE_ZEROS } Route;

// In its turn among the runs. ROUTE_IN is from the host, ROUTE_OUT is to it, and ROUTE_ZEROS has no source.
INTERNAL bool backend_copy(nsm_model *model, float *to, const float *from, int64_t count, Route route);
INTERNAL bool backend_wait(nsm_model *model);

// ---- buffers.c

// One of the pieces of equal size that each sample has in a buffer.
typedef struct {
  Buffer buffer;
  int64_t index;
} Slot;

typedef enum { AS_FLOAT, AS_DOUBLE, ON_DEVICE } Form;

// A backend_copy for buffers that are on the host.
INTERNAL bool copy_on_host(float *to, const float *from, int64_t count, Route route);
INTERNAL bool copy_slot(nsm_model *model, Slot to, Slot from, int64_t size);
// The first `count` values of each sample.
INTERNAL bool clear_buffer(nsm_model *model, Buffer buffer, int64_t count);
INTERNAL bool fill_buffer(nsm_model *model, Buffer buffer, double value);
INTERNAL bool write_array(nsm_model *model, nsm_array array, const void *values, Form form);
// Sets `is_finite` to false if a value is not.
INTERNAL bool read_array(nsm_model *model, nsm_array array, Slot from, void *values, Form form,
                         bool *is_finite);

// ---- journey.c

// From the buffer of NSM_START, or of NSM_LATENT.
INTERNAL bool journey_begin(nsm_model *model, nsm_array source);
INTERNAL bool journey_step(nsm_model *model, double time);
INTERNAL bool journey_decode(nsm_model *model);
INTERNAL Slot state_slot(const nsm_model *model, int64_t state);
// These three get a run ready, or start it.
INTERNAL bool load_anchor(nsm_model *model, int64_t anchor);
INTERNAL bool load_given_field(nsm_model *model, int64_t frame);
INTERNAL bool run_map(nsm_model *model, Map map, Pass pass, Run run);

// ---- gradient.c

INTERNAL bool journey_differentiate(nsm_model *model);
