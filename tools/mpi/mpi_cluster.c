// No status is checked, since MPI's default handler ends the job on any error.
#include "tools/mpi/mpi_cluster.h"

#include <malloc.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_SUMS = 64 };

typedef struct {
  Cluster base;
  MPI_Comm farewell; // of its own, as ranks come to it from anywhere
  MPI_Request sums[MOST_SUMS];
  int sum_count;
  int all_met;
} MpiCluster;

static void finish_sums(Cluster *cluster) {
  MpiCluster *self = (MpiCluster *)cluster;
  MPI_Waitall(self->sum_count, self->sums, MPI_STATUSES_IGNORE);
  self->sum_count = 0;
}

static void begin_sum(Cluster *cluster, float *values, int count) {
  MpiCluster *self = (MpiCluster *)cluster;
  if (self->sum_count == MOST_SUMS)
    finish_sums(cluster);
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                 &self->sums[self->sum_count++]);
  int all_done; // asking is what moves them on
  MPI_Testall(self->sum_count, self->sums, &all_done, MPI_STATUSES_IGNORE);
}

static bool meet_to_leave(Cluster *cluster, double seconds) {
  MpiCluster *self = (MpiCluster *)cluster;
  MPI_Request meeting;
  MPI_Ibarrier(self->farewell, &meeting);
  for (double end = MPI_Wtime() + seconds; !self->all_met && MPI_Wtime() < end; usleep(1000))
    MPI_Test(&meeting, &self->all_met, MPI_STATUS_IGNORE);
  return self->all_met;
}

static void maximum(Cluster *cluster, double *values, int count) {
  (void)cluster;
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static void broadcast(Cluster *cluster, void *bytes, int count) {
  (void)cluster;
  MPI_Bcast(bytes, count, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void leave(Cluster *cluster, int status) {
  MpiCluster *self = (MpiCluster *)cluster;
  if (!self->all_met)
    MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Comm_free(&self->farewell);
  MPI_Finalize();
  free(self);
}

static int share_processors(MPI_Comm machine) {
  cpu_set_t allowed = {0};
  sched_getaffinity(0, sizeof allowed, &allowed);
  int users[CPU_SETSIZE];
  for (int i = 0; i < CPU_SETSIZE; i++)
    users[i] = CPU_ISSET(i, &allowed) != 0;
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
  int most = 1;
  for (int i = 0; i < CPU_SETSIZE; i++)
    most = CPU_ISSET(i, &allowed) && users[i] > most ? users[i] : most;
  return CPU_COUNT(&allowed) < most ? 1 : CPU_COUNT(&allowed) / most;
}

// Open MPI's default for a sum that does not block is a tree, with scratch space that malloc maps afresh each
// time. A ring on kept pages takes a fifth as long: 0.45 ms for 4.5 MB between two ranks.
static void tune_sums(void) {
  setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "ring", 0);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

Cluster *mpi_cluster_join(void) {
  tune_sums();
  int granted;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
  MpiCluster *self = malloc(sizeof *self);
  if (!self)
    abort();
  *self =
      (MpiCluster){.base = {.begin_sum = begin_sum, finish_sums, maximum, broadcast, meet_to_leave, leave}};
  MPI_Comm_rank(MPI_COMM_WORLD, &self->base.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &self->base.ranks);
  MPI_Comm_dup(MPI_COMM_WORLD, &self->farewell);
  MPI_Comm machine;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &self->base.local_rank);
  self->base.processors = share_processors(machine);
  MPI_Comm_free(&machine);
  return &self->base;
}
