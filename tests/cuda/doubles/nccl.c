// NCCL's sum of floats, between processes. For each sum, every rank writes its terms to a file in the folder
// that the unique id names, and reads those of all. The folder is left to whoever set TMPDIR.
#if __has_include(<nccl.h>)
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/streams.h"

#include <glib/gstdio.h>
#include <stdatomic.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

enum { POLL_MICROSECONDS = 200, IDLE_MICROSECONDS = 20000, PATIENCE_SECONDS = 300 };

struct ncclComm {
  ncclUniqueId id;
  int rank, ranks;
  atomic_int exchanges; // that have ended
  int unfinished_sums;
  GThread *mover;
  atomic_bool is_closing;
};

static char *file_of(const struct ncclComm *comm, int exchange, int rank) {
  return g_strdup_printf("%s/%d.%d", comm->id.internal, exchange, rank);
}

// Gives the values of all the ranks, one after another.
static float *exchange(ncclComm_t comm, const float *values, size_t count) {
  size_t bytes = count * sizeof(float);
  g_autofree char *own = file_of(comm, comm->exchanges, comm->rank);
  g_file_set_contents_full(own, (const char *)values, (gssize)bytes, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                           NULL);
  float *all = g_new0(float, count * comm->ranks);
  gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
  for (int rank = 0; rank < comm->ranks; rank++) {
    g_autofree char *path = file_of(comm, comm->exchanges, rank), *theirs = NULL;
    gsize size = 0;
    while (!g_file_get_contents(path, &theirs, &size, NULL) && g_get_monotonic_time() < deadline)
      g_usleep(POLL_MICROSECONDS);
    if (theirs && size == bytes)
      memcpy(all + rank * count, theirs, bytes);
    else
      complain("rank %d sums %zu bytes, and rank %d %zu", comm->rank, bytes, rank, size);
  }
  comm->exchanges++;
  return all;
}

// The doubles work only while the host waits for them. A real GPU goes on by itself, and must here too when
// another rank waits for it.
static void *move_on(void *context) {
  ncclComm_t comm = context;
  while (!comm->is_closing) {
    bool is_awaited = false;
    for (int rank = 0; rank < comm->ranks; rank++) {
      g_autofree char *path = file_of(comm, comm->exchanges, rank);
      is_awaited |= g_file_test(path, G_FILE_TEST_EXISTS);
    }
    if (is_awaited) {
      g_auto(Call) call G_GNUC_UNUSED = call_begin(__func__);
      queue_run_one();
    }
    g_usleep(is_awaited ? POLL_MICROSECONDS : IDLE_MICROSECONDS);
  }
  return NULL;
}

const char *ncclGetErrorString(ncclResult_t result) {
  return result == ncclSuccess ? "no error" : "invalid usage";
}

static ncclResult_t result_of(const Call *call) {
  return call->status == CUDA_SUCCESS ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
  g_autofree char *folder = g_dir_make_tmp("nccl-XXXXXX", NULL);
  return folder && g_strlcpy(uniqueId->internal, folder, sizeof *uniqueId) < sizeof *uniqueId
             ? ncclSuccess
             : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_sound_context(&call) || !demand_no_capture(&call) ||
      !demand(&call, rank >= 0 && rank < nranks && g_file_test(commId.internal, G_FILE_TEST_IS_DIR),
              CUDA_ERROR_INVALID_VALUE, "the rank or the id is wrong"))
    return result_of(&call);
  g_autofree ncclComm_t made = g_new(struct ncclComm, 1);
  *made = (struct ncclComm){commId, rank, .ranks = nranks};
  g_autofree float *gpus = exchange(made, &(float){(float)device_ordinal()}, 1);
  for (int other = 0; other < nranks; other++)
    if (!demand(&call, other == rank || gpus[other] != gpus[rank], CUDA_ERROR_INVALID_VALUE,
                "ranks %d and %d have the same GPU", rank, other))
      return result_of(&call);
  made->mover = g_thread_new("mover", move_on, made);
  *comm = g_steal_pointer(&made);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->is_closing = true;
  g_thread_join(comm->mover);
  g_auto(Call) call = call_begin(__func__);
  if (demand(&call, comm->unfinished_sums == 0, CUDA_ERROR_INVALID_VALUE, "a sum is under way"))
    g_free(comm);
  return result_of(&call);
}

typedef struct {
  Work work;
  ncclComm_t comm;
  const float *from;
  float *to;
  size_t count;
} Sum;

static void run_sum(const Work *work) {
  const Sum *sum = (const Sum *)work;
  g_autofree float *all = exchange(sum->comm, sum->from, sum->count);
  for (size_t i = sum->count; i < sum->count * sum->comm->ranks; i++)
    all[i % sum->count] += all[i];
  memcpy(sum->to, all, sum->count * sizeof(float));
  sum->comm->unfinished_sums--;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) work = work_create(sizeof(Sum), run_sum);
  *(Sum *)work = (Sum){*work, comm, sendbuff, recvbuff, count};
  if (demand_stream(&call, stream) && demand_no_capture(&call) &&
      demand(&call, datatype == ncclFloat32 && op == ncclSum, CUDA_ERROR_INVALID_VALUE,
             "the double only sums floats") &&
      demand_device_memory(&call, work, sendbuff, count * sizeof(float), "the terms") &&
      demand_device_memory(&call, work, recvbuff, count * sizeof(float), "the sums")) {
    comm->unfinished_sums++;
    stream_add(stream, work);
  }
  return result_of(&call);
}
#endif
