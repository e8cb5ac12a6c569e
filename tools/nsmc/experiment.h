// A .nsm file together with the data that it declares, or that the command line puts in its place.
#pragma once

#include "runtime/data/protocol.h"
#include "runtime/files/tensors.h"
#include "tools/nsmc/settings.h"

typedef struct {
  const Settings *settings;
  Module *module;
  TensorSet *tensors; // of --tensors, or NULL
  Dataset *dataset;   // a header until experiment_load; NULL if the file declares no data
  char *data_path;    // NULL for generated data
  Layout layout;
  Protocol protocol;
} Experiment;

// Reads the source and the header of the data. The settings must outlive it.
Experiment *experiment_open(const Settings *settings, GError **error);
void experiment_destroy(Experiment *experiment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Experiment, experiment_destroy)

// Reads or generates the values, into the same Dataset.
bool experiment_load(Experiment *experiment, GError **error);

#define GRAPH_KINDS "train|predict|forward"
typedef enum { GRAPH_TRAIN, GRAPH_PREDICT, GRAPH_FORWARD } GraphKind;

// The first of those that the file has; with --tensors, the entry point.
GraphKind experiment_main_graph(const Experiment *experiment);

// Fails, naming the declaration, if the file lacks what such a graph is made from.
bool experiment_require(const Experiment *experiment, GraphKind kind, GError **error);

// The first stage's step, the prediction of `batch` samples, or the entry point.
Graph *experiment_graph(const Experiment *experiment, GraphKind kind, int64_t batch, GError **error);

// On the shapes of the `input.*` of --tensors, or else of its annotations.
Graph *experiment_entry(const Experiment *experiment, EntryMode mode, GError **error);

int64_t count_parameters(const Graph *graph);

// Generators run on the host, whatever the device.
int generator_threads(const Settings *settings);
