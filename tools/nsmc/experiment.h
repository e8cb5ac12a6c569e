// A .nsm file together with the data that it declares, or that the command line puts in its place.
#pragma once

#include "runtime/data/protocol.h"
#include "runtime/files/tensors.h"
#include "runtime/prediction/rollout.h"
#include "runtime/training/plan.h"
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

typedef enum { GRAPH_TRAIN, GRAPH_PREDICT, GRAPH_ENCODE, GRAPH_DECODE, GRAPH_FORWARD } GraphKind;

typedef struct {
  GraphKind kind;
  int stage;
} GraphChoice;

// That of --graph. Else the first stage, the prediction or the entry point, whichever the file has first;
// with
// --tensors, the entry point.
bool experiment_choose_graph(const Experiment *experiment, GraphChoice *choice, GError **error);

// Fails, naming the declaration, if the file lacks what such a graph is made from.
bool experiment_require(const Experiment *experiment, GraphKind kind, GError **error);

// A stage and the entry point have batches of their own.
Graph *experiment_graph(const Experiment *experiment, GraphChoice choice, int64_t batch, GError **error);

TrainingPlan *experiment_plan(const Experiment *experiment, GError **error);
// The rollout of the test split; of the training split if there is none, which still finds its mistakes.
Rollout *experiment_test(const Experiment *experiment, const TrainingPlan *plan, GError **error);

// On the shapes of the `input.*` of --tensors, or else of its annotations.
Graph *experiment_entry(const Experiment *experiment, EntryMode mode, GError **error);

int64_t count_parameters(const Graph *graph);

// Generators run on the host, whatever the device.
int generator_threads(const Settings *settings);
