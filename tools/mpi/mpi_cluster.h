// The one function of the module nsmc-mpi.so.
#pragma once

#include "runtime/cluster/cluster.h"

// Starts MPI, which a process can do only once.
Cluster *mpi_cluster_join(void);
