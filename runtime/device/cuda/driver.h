// The part of the CUDA driver's API that is used, declared here so that building needs no toolkit.
#pragma once

#include "runtime/error.h"

#include <stdint.h>

typedef struct CUctx_st CudaContext;
typedef struct CUstream_st CudaStream;
typedef struct CUevent_st CudaEvent;
typedef struct CUmod_st CudaModule;
typedef struct CUfunc_st CudaFunction;
typedef struct CUgraph_st CudaGraph;
typedef struct CUgraphExec_st CudaGraphExecutable;
typedef struct CUuuid_st CudaUuid; // of CUDA_UUID_BYTES
typedef unsigned long long CudaAddress;
typedef unsigned CudaStatus; // 0 is success

// X(ours, cuda.h's, value)
#define CUDA_DRIVER_CONSTANTS(X)                                                                             \
  X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                         \
  X(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY, 34)                                                          \
  X(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                                               \
  X(CUDA_ATTRIBUTE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                            \
  X(CUDA_ATTRIBUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                       \
  X(CUDA_ATTRIBUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                       \
  X(CUDA_ATTRIBUTE_MOST_SHARED_BYTES, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)             \
  X(CUDA_FUNCTION_MOST_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                     \
  X(CUDA_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                                     \
  X(CUDA_EVENT_UNTIMED, CU_EVENT_DISABLE_TIMING, 2)                                                          \
  X(CUDA_CAPTURE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                                       \
  X(CUDA_UUID_BYTES, sizeof(CUuuid), 16)

#define CONSTANT(ours, theirs, value) ours = (value),
enum { CUDA_DRIVER_CONSTANTS(CONSTANT) };
#undef CONSTANT

// X(name, parameters). The names are the library's exact ones: it still exports the old ABI under the plain
// names, which cuda.h hides with macros.
#define CUDA_DRIVER_FUNCTIONS(X)                                                                             \
  X(cuInit, (unsigned flags))                                                                                \
  X(cuDriverGetVersion, (int *))                                                                             \
  X(cuGetErrorString, (CudaStatus, const char **))                                                           \
  X(cuDeviceGetCount, (int *count))                                                                          \
  X(cuDeviceGet, (int *device, int ordinal))                                                                 \
  X(cuDeviceGetName, (char *name, int size, int device))                                                     \
  X(cuDeviceGetUuid_v2, (CudaUuid *, int device))                                                            \
  X(cuDeviceGetAttribute, (int *value, unsigned attribute, int device))                                      \
  X(cuDevicePrimaryCtxRetain, (CudaContext **, int device))                                                  \
  X(cuDevicePrimaryCtxRelease_v2, (int device))                                                              \
  X(cuCtxSetCurrent, (CudaContext *))                                                                        \
  X(cuStreamCreate, (CudaStream **, unsigned flags))                                                         \
  X(cuStreamSynchronize, (CudaStream *))                                                                     \
  X(cuStreamWaitEvent, (CudaStream *, CudaEvent *, unsigned flags))                                          \
  X(cuStreamBeginCapture_v2, (CudaStream *, unsigned mode))                                                  \
  X(cuStreamEndCapture, (CudaStream *, CudaGraph **))                                                        \
  X(cuStreamDestroy_v2, (CudaStream *))                                                                      \
  X(cuGraphInstantiateWithFlags, (CudaGraphExecutable **, CudaGraph *, unsigned long long flags))            \
  X(cuGraphLaunch, (CudaGraphExecutable *, CudaStream *))                                                    \
  X(cuGraphExecDestroy, (CudaGraphExecutable *))                                                             \
  X(cuGraphDestroy, (CudaGraph *))                                                                           \
  X(cuEventCreate, (CudaEvent **, unsigned flags))                                                           \
  X(cuEventRecord, (CudaEvent *, CudaStream *))                                                              \
  X(cuEventSynchronize, (CudaEvent *))                                                                       \
  X(cuEventElapsedTime, (float *milliseconds, CudaEvent *start, CudaEvent *end))                             \
  X(cuEventDestroy_v2, (CudaEvent *))                                                                        \
  X(cuMemGetInfo_v2, (size_t * free_bytes, size_t * total_bytes))                                            \
  X(cuMemAlloc_v2, (CudaAddress *, size_t bytes))                                                            \
  X(cuMemFree_v2, (CudaAddress))                                                                             \
  X(cuMemAllocHost_v2, (void **, size_t bytes))                                                              \
  X(cuMemFreeHost, (void *))                                                                                 \
  X(cuMemsetD32Async, (CudaAddress, unsigned value, size_t count, CudaStream *))                             \
  X(cuMemcpyHtoDAsync_v2, (CudaAddress, const void *, size_t bytes, CudaStream *))                           \
  X(cuMemcpyDtoHAsync_v2, (void *, CudaAddress, size_t bytes, CudaStream *))                                 \
  X(cuMemcpyDtoDAsync_v2, (CudaAddress to, CudaAddress from, size_t bytes, CudaStream *))                    \
  X(cuModuleLoadData, (CudaModule **, const void *image))                                                    \
  X(cuModuleGetFunction, (CudaFunction **, CudaModule *, const char *name))                                  \
  X(cuModuleUnload, (CudaModule *))                                                                          \
  X(cuFuncSetAttribute, (CudaFunction *, unsigned attribute, int value))                                     \
  X(cuLaunchKernel,                                                                                          \
    (CudaFunction *, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,  \
     unsigned block_z, unsigned shared_bytes, CudaStream *, void **parameters, void **extra))

typedef struct {
#define FIELD(name, parameters) __typeof__(CudaStatus parameters) *(name);
  CUDA_DRIVER_FUNCTIONS(FIELD)
#undef FIELD
} CudaDriver;

// Opens the library at NSM_CUDA_DRIVER, or else the system's. Fails unless there is a GPU; with
// ENGINE_ERROR_ABSENT if nothing is wrong but that.
bool cuda_driver_open(CudaDriver *driver, GError **error);

// Unless the status is success, fails with "CUDA cannot `action`: the cause".
bool cuda_check(const CudaDriver *driver, CudaStatus status, const char *action, GError **error);
