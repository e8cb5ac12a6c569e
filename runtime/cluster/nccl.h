// Sums between GPUs, and the part of NCCL's API that they use, declared here so that building needs no
// toolkit.
#pragma once

#include "runtime/cluster/adder.h"
#include "runtime/device/cuda/gpu.h"

typedef struct ncclComm NcclCommunicator;
typedef unsigned NcclStatus; // 0 is success
typedef struct {
  char bytes[128];
} NcclId;

// X(ours, nccl.h's, value)
#define NCCL_CONSTANTS(X)                                                                                    \
  X(NCCL_ADDITION, ncclSum, 0)                                                                               \
  X(NCCL_FLOATS, ncclFloat32, 7)

#define CONSTANT(ours, theirs, value) ours = (value),
enum { NCCL_CONSTANTS(CONSTANT) };
#undef CONSTANT

// X(result, name, parameters)
#define NCCL_FUNCTIONS(X)                                                                                    \
  X(const char *, ncclGetErrorString, (NcclStatus))                                                          \
  X(NcclStatus, ncclGetUniqueId, (NcclId *))                                                                 \
  X(NcclStatus, ncclCommInitRank, (NcclCommunicator **, int ranks, NcclId, int rank))                        \
  X(NcclStatus, ncclCommAbort, (NcclCommunicator *))                                                         \
  X(NcclStatus, ncclAllReduce,                                                                               \
    (const void *from, void *to, size_t count, unsigned type, unsigned operation, NcclCommunicator *,        \
     CudaStream *))

// Opens the library at NSM_NCCL, or else the system's.
Adder *nccl_adder_create(const Gpu *gpu, Cluster *cluster, GError **error);
