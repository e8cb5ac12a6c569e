#include "runtime/cluster/nccl.h"

#include "runtime/device/cuda/library.h"

typedef struct {
  Adder base;
#define FIELD(result, name, parameters) __typeof__(result parameters) *(name);
  NCCL_FUNCTIONS(FIELD)
#undef FIELD
  const Gpu *gpu;
  NcclCommunicator *communicator;
  CudaStream *stream; // beside the main one, so that sums overlap its kernels
} Nccl;

#define SYMBOL(result, name, parameters) {#name, offsetof(Nccl, name)},
static const Library NCCL_LIBRARY = {
    .title = "NCCL",
    .variable = "NSM_NCCL",
    .paths = (const char *const[]){"libnccl.so.2", "/usr/local/cuda/lib64/libnccl.so.2", NULL},
    .symbols = (const LibrarySymbol[]){NCCL_FUNCTIONS(SYMBOL){0}},
};
#undef SYMBOL

static bool check(const Nccl *nccl, NcclStatus status, const char *action, GError **error) {
  return status == 0 || fail_with(error, "NCCL cannot %s: %s; NCCL_DEBUG=WARN tells more", action,
                                  nccl->ncclGetErrorString(status));
}

static bool begin(Adder *adder, DeviceMemory memory, GError **error) {
  const Nccl *nccl = (Nccl *)adder;
  float *values = memory.address.pointer;
  return gpu_order(nccl->gpu, nccl->gpu->streams[0], nccl->stream, error) &&
         check(nccl,
               nccl->ncclAllReduce(values, values, memory.floats, NCCL_FLOATS, NCCL_ADDITION,
                                   nccl->communicator, nccl->stream),
               "add up over the ranks", error);
}

static bool finish(Adder *adder, GError **error) {
  const Nccl *nccl = (Nccl *)adder;
  return gpu_order(nccl->gpu, nccl->stream, nccl->gpu->streams[0], error);
}

// Aborting, unlike destroying, does not wait for a rank that has failed.
static void destroy(Adder *adder) {
  Nccl *nccl = (Nccl *)adder;
  if (nccl->communicator)
    nccl->ncclCommAbort(nccl->communicator);
  if (nccl->stream)
    nccl->gpu->driver.cuStreamDestroy_v2(nccl->stream);
  g_free(nccl);
}

static bool connect_ranks(Nccl *nccl, Cluster *cluster, GError **error) {
  NcclId id = {0};
  if (is_leader(cluster) && !check(nccl, nccl->ncclGetUniqueId(&id), "start", error))
    return false;
  cluster->broadcast(cluster, &id, sizeof id);
  return check(nccl, nccl->ncclCommInitRank(&nccl->communicator, cluster->ranks, id, cluster->rank),
               "connect the ranks, each of which needs a GPU of its own", error);
}

Adder *nccl_adder_create(const Gpu *gpu, Cluster *cluster, GError **error) {
  Nccl *nccl = g_new(Nccl, 1);
  *nccl = (Nccl){{begin, finish, destroy}, .gpu = gpu};
  const CudaDriver *driver = &gpu->driver;
  if (library_open(&NCCL_LIBRARY, nccl, error) && gpu_enter(gpu, error) &&
      cuda_check(driver, driver->cuStreamCreate(&nccl->stream, CUDA_STREAM_NON_BLOCKING), "make a stream",
                 error) &&
      connect_ranks(nccl, cluster, error))
    return &nccl->base;
  destroy(&nccl->base);
  return NULL;
}
