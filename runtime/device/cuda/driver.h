// The part of the CUDA driver's API that is used, declared here so that building needs no toolkit.
#pragma once

#include "compiler/ir/error.h"

typedef struct CUctx_st CudaContext;
typedef struct CUstream_st CudaStream;
typedef struct CUevent_st CudaEvent;
typedef struct CUmod_st CudaModule;
typedef struct CUfunc_st CudaFunction;
typedef unsigned long long CudaAddress;
typedef unsigned CudaStatus; // 0 is success

enum {
  CUDA_OUT_OF_MEMORY = 2,
  CUDA_ATTRIBUTE_CAPABILITY_MAJOR = 75,
  CUDA_ATTRIBUTE_CAPABILITY_MINOR = 76,
  CUDA_STREAM_NON_BLOCKING = 1,
};

// X(name, parameters). The names are the library's exact ones: it still exports the old ABI under the plain
// names, which cuda.h hides with macros.
#define CUDA_DRIVER_FUNCTIONS(X)                                                                             \
  X(cuInit, (unsigned flags))                                                                                \
  X(cuDriverGetVersion, (int *))                                                                             \
  X(cuGetErrorString, (CudaStatus, const char **))                                                           \
  X(cuDeviceGet, (int *device, int ordinal))                                                                 \
  X(cuDeviceGetName, (char *name, int size, int device))                                                     \
  X(cuDeviceGetAttribute, (int *value, unsigned attribute, int device))                                      \
  X(cuDevicePrimaryCtxRetain, (CudaContext **, int device))                                                  \
  X(cuDevicePrimaryCtxRelease_v2, (int device))                                                              \
  X(cuCtxSetCurrent, (CudaContext *))                                                                        \
  X(cuStreamCreate, (CudaStream **, unsigned flags))                                                         \
  X(cuStreamSynchronize, (CudaStream *))                                                                     \
  X(cuStreamDestroy_v2, (CudaStream *))                                                                      \
  X(cuEventCreate, (CudaEvent **, unsigned flags))                                                           \
  X(cuEventRecord, (CudaEvent *, CudaStream *))                                                              \
  X(cuEventElapsedTime, (float *milliseconds, CudaEvent *start, CudaEvent *end))                             \
  X(cuEventDestroy_v2, (CudaEvent *))                                                                        \
  X(cuMemGetInfo_v2, (size_t * free_bytes, size_t * total_bytes))                                            \
  X(cuMemAlloc_v2, (CudaAddress *, size_t bytes))                                                            \
  X(cuMemFree_v2, (CudaAddress))                                                                             \
  X(cuMemsetD32Async, (CudaAddress, unsigned value, size_t count, CudaStream *))                             \
  X(cuMemcpyHtoDAsync_v2, (CudaAddress, const void *, size_t bytes, CudaStream *))                           \
  X(cuMemcpyDtoHAsync_v2, (void *, CudaAddress, size_t bytes, CudaStream *))                                 \
  X(cuModuleLoadData, (CudaModule **, const void *image))                                                    \
  X(cuModuleGetFunction, (CudaFunction **, CudaModule *, const char *name))                                  \
  X(cuModuleUnload, (CudaModule *))                                                                          \
  X(cuLaunchKernel,                                                                                          \
    (CudaFunction *, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,  \
     unsigned block_z, unsigned shared_bytes, CudaStream *, void **parameters, void **extra))

typedef struct {
#define FIELD(name, parameters) __typeof__(CudaStatus parameters) *(name);
  CUDA_DRIVER_FUNCTIONS(FIELD)
#undef FIELD
} CudaDriver;

// Opens the library at NSM_CUDA_DRIVER, or else the system's. Fails unless there is a GPU.
bool cuda_driver_open(CudaDriver *driver, GError **error);

// Unless the status is success, fails with "CUDA cannot `action`: the cause".
bool cuda_check(const CudaDriver *driver, CudaStatus status, const char *action, GError **error);
