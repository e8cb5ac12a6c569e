#include "runtime/device/cuda/cuda_device.h"

#include "runtime/device/cuda/courier.h"
#include "runtime/device/cuda/replay.h"

const Target CUDA_TARGET = {
    .dialect = DIALECT_CUDA, .lanes = 32, .registers = 32, .workers = 132, .cache_bytes = 99 << 10};

typedef struct {
  Device base;
  Gpu *gpu;
  KernelCache *cache;
  int generated_products; // that the library had no algorithm for
} CudaDevice;

const Gpu *gpu_of(const Device *device) {
  return ((const CudaDevice *)device)->gpu;
}

static void describe(CudaDevice *cuda) {
  const Gpu *gpu = cuda->gpu;
  GString *text = g_string_new(NULL);
  g_string_printf(text, "CUDA, %s, sm_%d, %s", gpu->facts.name, gpu->facts.architecture,
                  PRECISION_NAMES[cuda->base.target.precision]);
  if (!gpu->blas)
    g_string_append_printf(text, " (all products run as generated kernels: %s)", gpu->blas_failure->message);
  else if (cuda->generated_products > 0)
    g_string_append_printf(
        text, " (generated kernels stand in for cuBLASLt, which has no algorithm for %d of the products)",
        cuda->generated_products);
  g_free(cuda->base.description);
  cuda->base.description = g_string_free(text, FALSE);
}

// ---- Memory

static int64_t cuda_free_bytes(const Device *device) {
  return gpu_free_bytes(gpu_of(device));
}

static void cuda_release(Device *device, DeviceMemory memory) {
  const Gpu *gpu = gpu_of(device);
  gpu_settle(gpu);
  gpu->driver.cuMemFree_v2(memory.address.integer);
}

bool cuda_clear(Device *device, DeviceMemory memory, GError **error) {
  const Gpu *gpu = gpu_of(device);
  const CudaDriver *driver = &gpu->driver;
  return gpu_enter(gpu, error) &&
         cuda_check(driver,
                    driver->cuMemsetD32Async(memory.address.integer, 0, memory.floats, gpu->streams[0]),
                    "clear memory", error);
}

bool cuda_copy(Device *device, DeviceMemory to, Word from, GError **error) {
  const Gpu *gpu = gpu_of(device);
  return gpu_enter(gpu, error) &&
         gpu_copy(gpu, to.address.integer, from.integer, to.floats * sizeof(float), error);
}

static bool cuda_allocate(Device *device, int64_t floats, DeviceMemory *memory, GError **error) {
  const Gpu *gpu = gpu_of(device);
  CudaAddress address = 0;
  if (!gpu_enter(gpu, error) || !gpu_allocate(gpu, floats * sizeof(float), &address, error))
    return false;
  DeviceMemory fresh = {.address.integer = (int64_t)address, .floats = floats};
  if (!cuda_clear(device, fresh, error)) {
    gpu->driver.cuMemFree_v2(address);
    return false;
  }
  *memory = fresh;
  return true;
}

// The driver has taken its copy of pageable memory when the call returns, so there is no need to wait.
static bool cuda_write(Device *device, DeviceMemory memory, const float *values, GError **error) {
  const Gpu *gpu = gpu_of(device);
  return gpu_enter(gpu, error) && gpu_upload(gpu, memory.address.integer, values,
                                             memory.floats * sizeof(float), gpu->streams[0], error);
}

static bool cuda_read(Device *device, DeviceMemory memory, float *values, GError **error) {
  const Gpu *gpu = gpu_of(device);
  return gpu_enter(gpu, error) &&
         gpu_download(gpu, values, memory.address.integer, memory.floats * sizeof(float), error) &&
         gpu_wait(gpu, error);
}

// ---- Programs

static LoadedProgram *cuda_load(Device *device, const Program *program, const Bindings *bindings,
                                GError **error) {
  g_assert(program->target.dialect == DIALECT_CUDA);
  CudaDevice *cuda = (CudaDevice *)device;
  g_autofree void **functions = g_new(void *, program->kernels.count);
  if (!gpu_enter(cuda->gpu, error) || !kernel_cache_load(cuda->cache, program, functions, error))
    return NULL;
  Replay *replay = replay_create(cuda->gpu, program, functions, bindings, error);
  if (replay && replay_generated_products(replay) > 0) {
    cuda->generated_products += replay_generated_products(replay);
    describe(cuda);
  }
  return replay;
}

static void cuda_unload(Device *device, LoadedProgram *loaded) {
  gpu_settle(gpu_of(device));
  replay_destroy(loaded);
}

static bool cuda_run(Device *device, LoadedProgram *loaded, int first_phase, double *seconds,
                     GError **error) {
  return gpu_enter(gpu_of(device), error) && (seconds ? replay_time(loaded, first_phase, seconds, error)
                                                      : replay_run(loaded, first_phase, error));
}

static bool cuda_wait(Device *device, GError **error) {
  return gpu_enter(gpu_of(device), error) && gpu_wait(gpu_of(device), error);
}

// ---- The device

static char *cuda_identify(const Device *device) {
  return gpu_identity(gpu_of(device));
}

static void cuda_destroy(Device *device) {
  CudaDevice *cuda = (CudaDevice *)device;
  gpu_settle(cuda->gpu);
  kernel_cache_destroy(cuda->cache);
  gpu_destroy(cuda->gpu);
  g_free(device->description);
  g_free(cuda);
}

static const DeviceMethods CUDA_METHODS = {.free_bytes = cuda_free_bytes,
                                           .allocate = cuda_allocate,
                                           .release = cuda_release,
                                           .write = cuda_write,
                                           .read = cuda_read,
                                           .load = cuda_load,
                                           .unload = cuda_unload,
                                           .run = cuda_run,
                                           .wait = cuda_wait,
                                           .identify = cuda_identify,
                                           .destroy = cuda_destroy};

static Target target_of(const GpuFacts *facts, Precision precision) {
  Target target = CUDA_TARGET;
  target.precision = precision;
  if (facts) {
    target.workers = facts->multiprocessors;
    target.cache_bytes = facts->shared_bytes;
  }
  return target;
}

Target cuda_target(const EngineOptions *options) {
  CudaDriver driver;
  GpuFacts facts;
  bool found = cuda_driver_open(&driver, NULL) && gpu_find(&driver, options->gpu, &facts, NULL);
  return target_of(found ? &facts : NULL, options->precision);
}

Device *cuda_device_create(const EngineOptions *options, GError **error) {
  Gpu *gpu = gpu_create(options->gpu, error);
  if (!gpu)
    return NULL;
  CudaDevice *cuda = g_new(CudaDevice, 1);
  *cuda = (CudaDevice){.base = {.methods = &CUDA_METHODS,
                                .courier = &CUDA_COURIER,
                                .courier_context = gpu,
                                .target = target_of(&gpu->facts, options->precision),
                                .place = GPU_PLACE},
                       .gpu = gpu,
                       .cache = kernel_cache_create(&CUDA_TOOLCHAIN, gpu, options)};
  describe(cuda);
  return &cuda->base;
}

bool cuda_gpu_present(void) {
  CudaDriver driver;
  g_autoptr(GError) error = NULL;
  return cuda_driver_open(&driver, &error) || !g_error_matches(error, ENGINE_ERROR, ENGINE_ERROR_ABSENT);
}
