// Kernels written for a test, which call the GPU's prelude directly. Each runs as one block.
#pragma once

#include "compiler/ir/program.h"
#include "compiler/print/source.h"
#include "runtime/device/cuda/gpu.h"
#include "tests/cuda/doubles/select.h"
#include "tests/support/test.h"

#include <string.h>

typedef struct {
  Nvrtc *real_nvrtc; // NULL if there is none
  char *source;
  Gpu *gpu;
  CudaModule *module;
} Probes;

typedef struct {
  float *values;
  int count;
} Floats;
#define FLOATS(array) ((Floats){(float *)(array), sizeof(array) / sizeof(float)})

static inline GString *gpu_prelude(void) {
  g_autoptr(Arena) arena = arena_create();
  return g_string_new(print_prelude(arena, &(Target){.dialect = DIALECT_CUDA}));
}

// The compiler keeps to the registers that let a multiprocessor hold `blocks` blocks.
static inline void add_probe(GString *source, const char *name, int blocks, const char *body) {
  g_string_append_printf(source,
                         "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
                         "%s(float *RESTRICT out, const float *RESTRICT a, const float *RESTRICT b) {\n"
                         "  const int thread = threadIdx.x;\n  %s\n}\n",
                         CUDA_BLOCK_THREADS, blocks, name, body);
}

// Takes the source. False if there is neither a GPU nor its doubles.
static inline bool probes_open(Probes *probes, GString *source) {
  *probes = (Probes){.real_nvrtc = nvrtc_create(NULL), .source = g_string_free(source, FALSE)};
  if (!select_gpu())
    return false;
  g_autoptr(GError) error = NULL;
  probes->gpu = gpu_create(0, &error);
  g_autoptr(GBytes) cubin = probes->gpu ? CUDA_TOOLCHAIN.compile(probes->gpu, probes->source, &error) : NULL;
  probes->module = cubin ? CUDA_TOOLCHAIN.open(probes->gpu, NULL, cubin, &error) : NULL;
  if (!probes->module)
    g_error("%s", error->message);
  return true;
}

static inline void probes_close(Probes *probes) {
  if (probes->gpu) {
    CUDA_TOOLCHAIN.close(probes->gpu, probes->module);
    gpu_destroy(probes->gpu);
  }
  nvrtc_destroy(probes->real_nvrtc);
  g_free(probes->source);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probes, probes_close)

static inline CudaAddress upload(const Gpu *gpu, Floats floats) {
  CudaAddress address = 0;
  size_t bytes = floats.count * sizeof(float);
  assert_int_equal(gpu->driver.cuMemAlloc_v2(&address, bytes), 0);
  assert_int_equal(gpu->driver.cuMemcpyHtoDAsync_v2(address, floats.values, bytes, gpu->streams[0]), 0);
  return address;
}

// `out` goes to the GPU and back. Every array gets an allocation of exactly its size.
static inline void run_probe(const Probes *probes, const char *name, int shared_floats, Floats out, Floats a,
                             Floats b) {
  const Gpu *gpu = probes->gpu;
  const CudaDriver *driver = &gpu->driver;
  CudaFunction *function = NULL;
  assert_int_equal(driver->cuModuleGetFunction(&function, probes->module, name), 0);
  int shared_bytes = shared_floats * (int)sizeof(float);
  assert_int_equal(driver->cuFuncSetAttribute(function, CUDA_FUNCTION_MOST_SHARED_BYTES, shared_bytes), 0);

  CudaAddress arrays[] = {upload(gpu, out), upload(gpu, a), upload(gpu, b)};
  void *parameters[] = {&arrays[0], &arrays[1], &arrays[2]};
  CudaStatus status = driver->cuLaunchKernel(function, 1, 1, 1, CUDA_BLOCK_THREADS, 1, 1, shared_bytes,
                                             gpu->streams[0], parameters, NULL);
  if (status == 0)
    status = driver->cuMemcpyDtoHAsync_v2(out.values, arrays[0], out.count * sizeof(float), gpu->streams[0]);
  if (status == 0)
    status = driver->cuStreamSynchronize(gpu->streams[0]);
  for (size_t i = 0; status == 0 && i < G_N_ELEMENTS(arrays); i++)
    status = driver->cuMemFree_v2(arrays[i]);
  g_autoptr(GError) error = NULL;
  cuda_check(driver, status, name, &error);
  assert_no_error(error);
  assert_int_equal(double_counts().complaints, 0);
}

// A test, whose state is the Probes: the real NVRTC finds no fault, and needs no local memory.
static inline void probes_compile_for_every_architecture(void **state) {
  static const int architectures[] = {80, 90, 120};
  const Probes *probes = *state;
  if (!probes->real_nvrtc)
    skip();
  g_autoptr(GRegex) complaint = g_regex_new("^(.*\\n)?.*(warning| [1-9][0-9]* bytes (stack frame|spill)).*",
                                            G_REGEX_MULTILINE, 0, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
    if (architectures[i] == 120 && nvrtc_version(probes->real_nvrtc) < 12080) // which brought it
      continue;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) log = g_string_new(NULL);
    g_bytes_unref(nvrtc_compile(probes->real_nvrtc, probes->source, architectures[i], log, &error));
    assert_no_error(error);
    assert_non_null(strstr(log->str, "bytes stack frame"));
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(complaint, log->str, 0, &match))
      fail_msg("sm_%d: %s", architectures[i], g_match_info_fetch(match, 0));
  }
}
