// The plan of a rollout: which frames it gives, by way of which states, and the graphs that compute them.
// It needs only the data's header, so that its mistakes are found before training.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/prediction/timeline.h"

typedef enum {
  ROLLOUT_FORECAST,       // later frames, from the start
  ROLLOUT_RECONSTRUCTION, // each true frame, encoded and decoded
  ROLLOUT_PERTURBATION,   // the first frame's latent, with one token from that of each true frame
} RolloutKind;

typedef struct {
  RolloutKind kind;
  const Dataset *given;
  DataPart part;
  const Dataset *query; // if set, the results are at its points
  int64_t history;
  Cadence cadence;
  int64_t every;       // keeps every so many of the later frames, ending on the last; 0 is 1
  const GArray *times; // if set, these increasing lead times (doubles) in place of the later frames
  int64_t members;     // of an ensemble; 0 is 1
  double noise;        // added to what is given, in deviations of the training data
  int64_t token;       // of a perturbation
  int64_t seed;
} RolloutRequest;

enum { NO_FRAME = -1 };

typedef struct {
  int64_t state; // of the timeline
  int64_t frame; // of a run; NO_FRAME for a time that was asked for
  double time;   // as the data counts it
} ShownFrame;

typedef struct {
  RolloutRequest request;
  Dynamics dynamics;
  Shape state;
  Timeline timeline;
  GArray *shown;                           // of ShownFrame: first those whose states the data gives
  int64_t given;                           // the shown frames that are not predictions
  int64_t left_out;                        // wanted frames that lie between the model's steps
  Graph *encoding, *prediction, *decoding; // each NULL if it is not needed
} Rollout;

// The request's data sets must outlive it.
Rollout *rollout_create(Module *module, const RolloutRequest *request, GError **error);
void rollout_destroy(Rollout *rollout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rollout, rollout_destroy)

static inline ShownFrame shown_frame(const Rollout *rollout, int64_t number) {
  return g_array_index(rollout->shown, ShownFrame, number);
}

// Of the results: the query's points, with the channels and parameters of what is given.
DataFacts rollout_result_facts(const Rollout *rollout);

// Those of its graphs that it has, ending with NULL.
typedef struct {
  const Graph *items[4];
} RolloutGraphs;

RolloutGraphs rollout_graphs(const Rollout *rollout);
bool rollout_reads(const Rollout *rollout, const char *variable);

// Fails unless there is a decoding, and it is told the points of its results.
bool check_decodes_anywhere(const Graph *decoding, GError **error);
