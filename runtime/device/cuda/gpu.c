#include "runtime/device/cuda/gpu.h"

enum { OLDEST_ARCHITECTURE = 80 };

bool gpu_find(const CudaDriver *driver, GpuFacts *facts, GError **error) {
  int major = 0, minor = 0;
  const struct {
    unsigned attribute;
    int *value;
  } questions[] = {{CUDA_ATTRIBUTE_CAPABILITY_MAJOR, &major},
                   {CUDA_ATTRIBUTE_CAPABILITY_MINOR, &minor},
                   {CUDA_ATTRIBUTE_MULTIPROCESSORS, &facts->multiprocessors},
                   {CUDA_ATTRIBUTE_MOST_SHARED_BYTES, &facts->shared_bytes}};
  CudaStatus status = driver->cuDeviceGet(&facts->device, 0);
  if (status == 0)
    status = driver->cuDeviceGetName(facts->name, sizeof facts->name, facts->device);
  for (size_t i = 0; status == 0 && i < G_N_ELEMENTS(questions); i++)
    status = driver->cuDeviceGetAttribute(questions[i].value, questions[i].attribute, facts->device);
  if (!cuda_check(driver, status, "find a GPU", error))
    return false;
  facts->architecture = 10 * major + minor;
  if (facts->architecture < OLDEST_ARCHITECTURE)
    return fail_with(error, "the %s is too old: it is sm_%d, and sm_%d or newer is needed", facts->name,
                     facts->architecture, OLDEST_ARCHITECTURE);
  return true;
}

// A driver loads the cubins of any toolkit up to the end of its own major version.
static bool find_compiler(Gpu *gpu, GError **error) {
  int driver_version = 0;
  if (!cuda_check(&gpu->driver, gpu->driver.cuDriverGetVersion(&driver_version), "tell its version", error))
    return false;
  gpu->nvrtc = nvrtc_create(error);
  if (!gpu->nvrtc)
    return false;
  int compiler_version = nvrtc_version(gpu->nvrtc);
  if (driver_version / 1000 < compiler_version / 1000)
    return fail_with(
        error,
        "the NVIDIA driver is for CUDA %d and NVRTC is from CUDA %d; update the driver, or give an "
        "older NVRTC in NSM_NVRTC",
        driver_version / 1000, compiler_version / 1000);
  return true;
}

static bool start_context(Gpu *gpu, GError **error) {
  const CudaDriver *driver = &gpu->driver;
  CudaStatus status = driver->cuDevicePrimaryCtxRetain(&gpu->context, gpu->facts.device);
  if (status == 0)
    status = driver->cuCtxSetCurrent(gpu->context);
  if (status == 0)
    status = driver->cuStreamCreate(&gpu->stream, CUDA_STREAM_NON_BLOCKING);
  if (status == 0)
    status = driver->cuEventCreate(&gpu->start, 0);
  if (status == 0)
    status = driver->cuEventCreate(&gpu->end, 0);
  return cuda_check(driver, status, "start on the GPU", error);
}

Gpu *gpu_create(GError **error) {
  Gpu *gpu = g_new0(Gpu, 1);
  if (cuda_driver_open(&gpu->driver, error) && gpu_find(&gpu->driver, &gpu->facts, error) &&
      find_compiler(gpu, error) && start_context(gpu, error))
    return gpu;
  gpu_destroy(gpu);
  return NULL;
}

void gpu_destroy(Gpu *gpu) {
  const CudaDriver *driver = &gpu->driver;
  if (gpu->end)
    driver->cuEventDestroy_v2(gpu->end);
  if (gpu->start)
    driver->cuEventDestroy_v2(gpu->start);
  if (gpu->stream)
    driver->cuStreamDestroy_v2(gpu->stream);
  if (gpu->context)
    driver->cuDevicePrimaryCtxRelease_v2(gpu->facts.device);
  nvrtc_destroy(gpu->nvrtc);
  g_free(gpu);
}

bool gpu_enter(const Gpu *gpu, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuCtxSetCurrent(gpu->context), "select the GPU", error);
}

bool gpu_wait(const Gpu *gpu, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuStreamSynchronize(gpu->stream), "finish the GPU's work",
                    error);
}

static char *identify(void *context, G_GNUC_UNUSED GError **error) {
  const Gpu *gpu = context;
  return nvrtc_identity(gpu->nvrtc, gpu->facts.architecture);
}

static GBytes *compile_source(void *context, const char *source, GError **error) {
  const Gpu *gpu = context;
  return nvrtc_compile(gpu->nvrtc, source, gpu->facts.architecture, NULL, error);
}

static void *open_module(void *context, G_GNUC_UNUSED const char *path, GBytes *cubin, GError **error) {
  const CudaDriver *driver = &((const Gpu *)context)->driver;
  CudaModule *module = NULL;
  CudaStatus status = driver->cuModuleLoadData(&module, g_bytes_get_data(cubin, NULL));
  return cuda_check(driver, status, "load the compiled kernels", error) ? module : NULL;
}

static void *find_kernel(void *context, void *module, const char *name) {
  CudaFunction *function = NULL;
  return ((const Gpu *)context)->driver.cuModuleGetFunction(&function, module, name) == 0 ? function : NULL;
}

static void close_module(void *context, void *module) {
  ((const Gpu *)context)->driver.cuModuleUnload(module);
}

const Toolchain CUDA_TOOLCHAIN = {.identify = identify,
                                  .compile = compile_source,
                                  .open = open_module,
                                  .find = find_kernel,
                                  .close = close_module};
