// The first visible GPU, with a context, a stream for all its work, and a compiler for its architecture.
#pragma once

#include "runtime/device/cuda/driver.h"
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

// Fails if the GPU is too old.
bool gpu_find(const CudaDriver *driver, GpuFacts *facts, GError **error);

typedef struct {
  CudaDriver driver;
  GpuFacts facts;
  Nvrtc *nvrtc;
  CudaContext *context;
  CudaStream *stream;
  CudaEvent *start, *end; // for timing a launch
} Gpu;

// Fails, saying what is amiss, unless the driver, the GPU and NVRTC are there and suit each other.
Gpu *gpu_create(GError **error);
void gpu_destroy(Gpu *gpu);

// Makes the GPU's context the calling thread's.
bool gpu_enter(const Gpu *gpu, GError **error);
// Waits for the work under way. A kernel's fault shows here.
bool gpu_wait(const Gpu *gpu, GError **error);

// Its context is a Gpu.
extern const Toolchain CUDA_TOOLCHAIN;
