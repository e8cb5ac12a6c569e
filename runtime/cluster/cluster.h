// The processes that train one model together, as whatever connects them provides it. All of them make the
// same calls in the same order. None fails: a connection that breaks ends the job.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Cluster Cluster;

struct Cluster {
  int rank, ranks;
  int local_rank; // among those of its machine
  int processors; // its share of those that it may run on, which other ranks may have too

  // Begins to replace the values by their sums over the ranks.
  void (*begin_sum)(Cluster *cluster, float *values, int count);
  void (*finish_sums)(Cluster *cluster);
  void (*maximum)(Cluster *cluster, double *values, int count);
  // From rank 0.
  void (*broadcast)(Cluster *cluster, void *bytes, int count);

  // These two may be called at any point. Whether all the others called it too within so many seconds:
  bool (*meet_to_leave)(Cluster *cluster, double seconds);
  // Unless they have all met, this ends every process, with that status.
  void (*leave)(Cluster *cluster, int status);
};

// A process that works alone has no cluster, and these take NULL for that.

static inline bool is_leader(const Cluster *cluster) {
  return !cluster || cluster->rank == 0;
}

// Gives every rank the greatest that any has of each value.
static inline void cluster_agree(Cluster *cluster, double *values, int count) {
  if (cluster)
    cluster->maximum(cluster, values, count);
}
