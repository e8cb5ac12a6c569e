#include "runtime/device/cuda/cuda_device.h"

#include "runtime/device/cuda/gpu.h"

const Target CUDA_TARGET = {
    .dialect = DIALECT_CUDA, .lanes = 32, .registers = 32, .workers = 132, .cache_bytes = 99 << 10};

typedef struct {
  Device base;
  Gpu *gpu;
  KernelCache *cache;
} CudaDevice;

typedef struct {
  int phase;
  CudaFunction *function;
  unsigned blocks, shared_bytes;
  void **parameters; // each points at a Word
} CudaLaunch;

typedef struct {
  Arena *arena;
  VECTOR(CudaLaunch) launches;
} CudaProgram;

static const Gpu *gpu_of(const Device *device) {
  return ((const CudaDevice *)device)->gpu;
}

// Before giving up something that queued work may use. A failure here has no remedy, and stays with the
// context for the next call that can report it.
static void settle(const Gpu *gpu) {
  if (gpu_enter(gpu, NULL))
    gpu_wait(gpu, NULL);
}

static void cuda_release(Device *device, DeviceMemory memory) {
  const Gpu *gpu = gpu_of(device);
  settle(gpu);
  gpu->driver.cuMemFree_v2(memory.address.integer);
}

static bool cuda_allocate(Device *device, int64_t floats, DeviceMemory *memory, GError **error) {
  const Gpu *gpu = gpu_of(device);
  const CudaDriver *driver = &gpu->driver;
  if (!gpu_enter(gpu, error))
    return false;
  CudaAddress address = 0;
  CudaStatus status = driver->cuMemAlloc_v2(&address, floats * sizeof(float));
  size_t free_bytes = 0, total_bytes = 0;
  if (status == CUDA_OUT_OF_MEMORY && driver->cuMemGetInfo_v2(&free_bytes, &total_bytes) == 0)
    return fail_for_memory(error, "the GPU", floats, free_bytes);
  if (!cuda_check(driver, status, "allocate memory", error))
    return false;
  if (!cuda_check(driver, driver->cuMemsetD32Async(address, 0, floats, gpu->stream), "clear memory", error)) {
    driver->cuMemFree_v2(address);
    return false;
  }
  *memory = (DeviceMemory){.address.integer = (int64_t)address, .floats = floats};
  return true;
}

// The driver has taken its copy of pageable memory when the call returns, so there is no need to wait.
static bool cuda_write(Device *device, DeviceMemory memory, const float *values, GError **error) {
  const Gpu *gpu = gpu_of(device);
  if (!gpu_enter(gpu, error))
    return false;
  CudaStatus status = gpu->driver.cuMemcpyHtoDAsync_v2(memory.address.integer, values,
                                                       memory.floats * sizeof(float), gpu->stream);
  return cuda_check(&gpu->driver, status, "copy to the GPU", error);
}

static bool cuda_read(Device *device, DeviceMemory memory, float *values, GError **error) {
  const Gpu *gpu = gpu_of(device);
  if (!gpu_enter(gpu, error))
    return false;
  CudaStatus status = gpu->driver.cuMemcpyDtoHAsync_v2(values, memory.address.integer,
                                                       memory.floats * sizeof(float), gpu->stream);
  return cuda_check(&gpu->driver, status, "copy from the GPU", error) && gpu_wait(gpu, error);
}

static void **resolve_parameters(Arena *arena, const Launch *launch, const Bindings *bindings) {
  Word *words = ARENA_NEW(arena, Word, launch->argument_count);
  void **parameters = ARENA_NEW(arena, void *, launch->argument_count);
  for (int i = 0; i < launch->argument_count; i++) {
    words[i] = argument_value(&launch->arguments[i], bindings, 0, CUDA_TARGET.workers, 0);
    parameters[i] = &words[i];
  }
  return parameters;
}

// A kernel must opt in to more than 48 KiB, which counts its static shared memory too; so every kernel does.
static bool grant_shared_memory(const Gpu *gpu, const Program *program, void *const *functions,
                                GError **error) {
  CudaStatus status = 0;
  for (int i = 0; status == 0 && i < program->kernels.count; i++)
    if (program->kernels.items[i].shared_bytes > 0)
      status = gpu->driver.cuFuncSetAttribute(functions[i], CUDA_FUNCTION_MOST_SHARED_BYTES,
                                              (int)program->kernels.items[i].shared_bytes);
  return cuda_check(&gpu->driver, status, "give a kernel its shared memory", error);
}

static LoadedProgram *cuda_load(Device *device, const Program *program, const Bindings *bindings,
                                GError **error) {
  g_assert(program->target.dialect == DIALECT_CUDA);
  g_autofree void **functions = g_new(void *, program->kernels.count);
  if (!gpu_enter(gpu_of(device), error) ||
      !kernel_cache_load(((CudaDevice *)device)->cache, program, functions, error) ||
      !grant_shared_memory(gpu_of(device), program, functions, error))
    return NULL;
  Arena *arena = arena_create();
  CudaProgram *loaded = ARENA_NEW(arena, CudaProgram, 1);
  loaded->arena = arena;
  for (int number = 0; number < program->phases.count; number++) {
    const Phase *phase = &program->phases.items[number];
    g_assert(phase->kind == PHASE_CONCURRENT);
    for (int i = 0; i < phase->launch_count; i++) {
      const Launch *launch = &phase->launches[i];
      VECTOR_PUSH(arena, loaded->launches,
                  (CudaLaunch){.phase = number,
                               .function = functions[launch->kernel],
                               .blocks = (unsigned)launch->tasks,
                               .shared_bytes = (unsigned)program->kernels.items[launch->kernel].shared_bytes,
                               .parameters = resolve_parameters(arena, launch, bindings)});
    }
  }
  return loaded;
}

static void cuda_unload(G_GNUC_UNUSED Device *device, LoadedProgram *loaded) {
  arena_destroy(((CudaProgram *)loaded)->arena);
}

static CudaStatus start_launch(const Gpu *gpu, const CudaLaunch *launch) {
  return gpu->driver.cuLaunchKernel(launch->function, launch->blocks, 1, 1, CUDA_BLOCK_THREADS, 1, 1,
                                    launch->shared_bytes, gpu->stream, launch->parameters, NULL);
}

static CudaStatus time_launch(const Gpu *gpu, const CudaLaunch *launch, double *seconds) {
  const CudaDriver *driver = &gpu->driver;
  float milliseconds = 0;
  CudaStatus status = driver->cuEventRecord(gpu->start, gpu->stream);
  if (status == 0)
    status = start_launch(gpu, launch);
  if (status == 0)
    status = driver->cuEventRecord(gpu->end, gpu->stream);
  if (status == 0)
    status = driver->cuStreamSynchronize(gpu->stream);
  if (status == 0)
    status = driver->cuEventElapsedTime(&milliseconds, gpu->start, gpu->end);
  *seconds += 1e-3 * milliseconds;
  return status;
}

static bool cuda_run(Device *device, LoadedProgram *loaded, int first_phase, double *seconds,
                     GError **error) {
  const Gpu *gpu = gpu_of(device);
  const CudaProgram *program = loaded;
  if (!gpu_enter(gpu, error))
    return false;
  CudaStatus status = 0;
  for (int i = 0; status == 0 && i < program->launches.count; i++) {
    const CudaLaunch *launch = &program->launches.items[i];
    if (launch->phase >= first_phase)
      status = seconds ? time_launch(gpu, launch, &seconds[i]) : start_launch(gpu, launch);
  }
  return cuda_check(&gpu->driver, status, "run a kernel", error);
}

static void cuda_destroy(Device *device) {
  CudaDevice *cuda = (CudaDevice *)device;
  settle(cuda->gpu);
  kernel_cache_destroy(cuda->cache);
  gpu_destroy(cuda->gpu);
  g_free(device->description);
  g_free(cuda);
}

static const DeviceMethods CUDA_METHODS = {.allocate = cuda_allocate,
                                           .release = cuda_release,
                                           .write = cuda_write,
                                           .read = cuda_read,
                                           .load = cuda_load,
                                           .unload = cuda_unload,
                                           .run = cuda_run,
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
  bool found = cuda_driver_open(&driver, NULL) && gpu_find(&driver, &facts, NULL);
  return target_of(found ? &facts : NULL, options->precision);
}

Device *cuda_device_create(const EngineOptions *options, GError **error) {
  Gpu *gpu = gpu_create(error);
  if (!gpu)
    return NULL;
  CudaDevice *cuda = g_new(CudaDevice, 1);
  *cuda =
      (CudaDevice){.base = {.methods = &CUDA_METHODS, .target = target_of(&gpu->facts, options->precision)},
                   .gpu = gpu,
                   .cache = kernel_cache_create(&CUDA_TOOLCHAIN, gpu, options)};
  cuda->base.description = g_strdup_printf("CUDA, %s, sm_%d, %s", gpu->facts.name, gpu->facts.architecture,
                                           PRECISION_NAMES[options->precision]);
  return &cuda->base;
}

bool cuda_gpu_present(void) {
  CudaDriver driver;
  return cuda_driver_open(&driver, NULL);
}
