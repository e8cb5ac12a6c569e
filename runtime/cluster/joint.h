// A graph that the ranks of a cluster run together, each on its share of the batch. With no cluster it is a
// plain executable.
#pragma once

#include "compiler/distribute/distribute.h"
#include "runtime/cluster/cluster.h"
#include "runtime/engine.h"

// Fails if the ranks could not divide that graph's batch.
bool joint_check(const Cluster *cluster, const Graph *graph, int64_t batch, GError **error);
// After that: as engine_check_room, for this rank's share.
bool joint_check_room(Engine *engine, const Cluster *cluster, const Graph *graph, int64_t batch,
                      GError **error);

typedef struct Joint Joint;

// As executable_create, on every rank at once. The engine must have no other, and the graph outlive it.
Joint *joint_create(Engine *engine, Cluster *cluster, const Graph *graph, int64_t batch, GError **error);
void joint_destroy(Joint *joint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Joint, joint_destroy)

// Afterwards, every rank holds all that the graph assigns.
bool joint_run(Joint *joint, GError **error);

BatchShare joint_share(const Joint *joint);
// The one that makes the assignments. Its inputs have the shapes of this rank's share.
const Graph *joint_graph(const Joint *joint);
Executable *joint_executable(const Joint *joint);

// Of one run.
typedef struct {
  int rounds, buckets;
  int64_t bytes;
  int64_t early_bytes; // those that set out before the kernels of their round have ended
} Traffic;

Traffic joint_traffic(const Joint *joint);
