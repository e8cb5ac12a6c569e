// One GPU, with a context, streams, and the libraries that serve it.
#pragma once

#include "runtime/device/cuda/cublas_lt.h"
#include "runtime/device/cuda/nvrtc.h"
#include "runtime/device/kernel_cache.h"

// What the driver tells of a GPU before it has a context.
typedef struct {
  int device;
  char name[96];
  int architecture; // 80 for sm_80
  int multiprocessors;
  int shared_bytes; // the most that a block may opt in to
} GpuFacts;

// `number` counts round the visible ones. Fails if the GPU is too old.
bool gpu_find(const CudaDriver *driver, int number, GpuFacts *facts, GError **error);

#define GPU_PLACE "the GPU"

// How many launches of a phase may run at once. Those that gain from it are too small to fill the GPU alone.
enum { GPU_BRANCHES = 8 };

typedef struct {
  CudaDriver driver;
  GpuFacts facts;
  int driver_version; // 13000 for CUDA 13.0
  Nvrtc *nvrtc;
  CudaContext *context;
  Blas *blas; // NULL if it cannot be used, for this reason:
  GError *blas_failure;
  // The first is the main stream. Work on any other is ordered before later work on the main one.
  CudaStream *streams[GPU_BRANCHES];
  CudaStream *uploads;
  CudaEvent *handover;    // of gpu_order
  CudaEvent *start, *end; // for timing a launch
} Gpu;

// Fails, saying what is amiss, unless the driver, the GPU and NVRTC are there and suit each other.
Gpu *gpu_create(int number, GError **error);
void gpu_destroy(Gpu *gpu);

// The GPU itself and the versions of its driver and libraries, for the caller to free.
char *gpu_identity(const Gpu *gpu);

// 0 if the GPU has failed.
int64_t gpu_free_bytes(const Gpu *gpu);
// Waits, before something that queued work may use is given up. A failure here has no remedy, and stays with
// the context for the next call that can report it.
void gpu_settle(const Gpu *gpu);

// Makes the GPU's context the calling thread's, as the functions below need it.
bool gpu_enter(const Gpu *gpu, GError **error);
bool gpu_allocate(const Gpu *gpu, size_t bytes, CudaAddress *address, GError **error);
bool gpu_upload(const Gpu *gpu, CudaAddress to, const void *from, size_t bytes, CudaStream *stream,
                GError **error);
// These three go on the main stream.
bool gpu_download(const Gpu *gpu, void *to, CudaAddress from, size_t bytes, GError **error);
bool gpu_copy(const Gpu *gpu, CudaAddress to, CudaAddress from, size_t bytes, GError **error);
bool gpu_mark(const Gpu *gpu, CudaEvent *event, GError **error);
// What is queued on `second` from now on waits for all that is queued on `first` so far.
bool gpu_order(const Gpu *gpu, CudaStream *first, CudaStream *second, GError **error);
// Waits for the work under way. A kernel's fault shows here.
bool gpu_wait(const Gpu *gpu, GError **error);

// Its context is a Gpu.
extern const Toolchain CUDA_TOOLCHAIN;
