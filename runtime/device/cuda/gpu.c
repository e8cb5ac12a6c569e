#include "runtime/device/cuda/gpu.h"

#include "runtime/device/device.h"

enum { OLDEST_ARCHITECTURE = 80 };

// ---- Opening and closing

bool gpu_find(const CudaDriver *driver, int number, GpuFacts *facts, GError **error) {
  int major = 0, minor = 0, visible = 0;
  const struct {
    unsigned attribute;
    int *value;
  } questions[] = {{CUDA_ATTRIBUTE_CAPABILITY_MAJOR, &major},
                   {CUDA_ATTRIBUTE_CAPABILITY_MINOR, &minor},
                   {CUDA_ATTRIBUTE_MULTIPROCESSORS, &facts->multiprocessors},
                   {CUDA_ATTRIBUTE_MOST_SHARED_BYTES, &facts->shared_bytes}};
  CudaStatus status = driver->cuDeviceGetCount(&visible);
  if (status == 0)
    status = driver->cuDeviceGet(&facts->device, number % MAX(visible, 1));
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
  if (!cuda_check(&gpu->driver, gpu->driver.cuDriverGetVersion(&gpu->driver_version), "tell its version",
                  error))
    return false;
  gpu->nvrtc = nvrtc_create(error);
  if (!gpu->nvrtc)
    return false;
  int compiler_version = nvrtc_version(gpu->nvrtc);
  if (gpu->driver_version / 1000 < compiler_version / 1000)
    return fail_with(error,
                     "the NVIDIA driver is too old: it is for CUDA %d.%d, and NVRTC is from CUDA %d.%d; "
                     "update the driver, or give an "
                     "older NVRTC in NSM_NVRTC",
                     gpu->driver_version / 1000, gpu->driver_version % 1000 / 10, compiler_version / 1000,
                     compiler_version % 1000 / 10);
  return true;
}

static bool start_context(Gpu *gpu, GError **error) {
  const CudaDriver *driver = &gpu->driver;
  CudaStatus status = driver->cuDevicePrimaryCtxRetain(&gpu->context, gpu->facts.device);
  if (status == 0)
    status = driver->cuCtxSetCurrent(gpu->context);
  for (int branch = 0; status == 0 && branch < GPU_BRANCHES; branch++)
    status = driver->cuStreamCreate(&gpu->streams[branch], CUDA_STREAM_NON_BLOCKING);
  if (status == 0)
    status = driver->cuStreamCreate(&gpu->uploads, CUDA_STREAM_NON_BLOCKING);
  if (status == 0)
    status = driver->cuEventCreate(&gpu->handover, CUDA_EVENT_UNTIMED);
  if (status == 0)
    status = driver->cuEventCreate(&gpu->start, 0);
  if (status == 0)
    status = driver->cuEventCreate(&gpu->end, 0);
  return cuda_check(driver, status, "start on the GPU", error);
}

Gpu *gpu_create(int number, GError **error) {
  Gpu *gpu = g_new0(Gpu, 1);
  if (cuda_driver_open(&gpu->driver, error) && gpu_find(&gpu->driver, number, &gpu->facts, error) &&
      find_compiler(gpu, error) && start_context(gpu, error)) {
    gpu->blas = blas_create(&gpu->blas_failure);
    return gpu;
  }
  gpu_destroy(gpu);
  return NULL;
}

void gpu_destroy(Gpu *gpu) {
  const CudaDriver *driver = &gpu->driver;
  blas_destroy(gpu->blas);
  g_clear_error(&gpu->blas_failure);
  if (gpu->end)
    driver->cuEventDestroy_v2(gpu->end);
  if (gpu->start)
    driver->cuEventDestroy_v2(gpu->start);
  if (gpu->handover)
    driver->cuEventDestroy_v2(gpu->handover);
  if (gpu->uploads)
    driver->cuStreamDestroy_v2(gpu->uploads);
  for (int branch = 0; branch < GPU_BRANCHES && gpu->streams[branch]; branch++)
    driver->cuStreamDestroy_v2(gpu->streams[branch]);
  if (gpu->context)
    driver->cuDevicePrimaryCtxRelease_v2(gpu->facts.device);
  nvrtc_destroy(gpu->nvrtc);
  g_free(gpu);
}

// The API tells only which CUDA a driver is for; the kernel module tells its release.
char *gpu_identity(const Gpu *gpu) {
  guchar uuid[CUDA_UUID_BYTES] = {0};
  gpu->driver.cuDeviceGetUuid_v2((CudaUuid *)uuid, gpu->facts.device);
  g_autofree char *serial = g_base64_encode(uuid, sizeof uuid);
  g_autofree char *release = NULL;
  g_file_get_contents("/proc/driver/nvidia/version", &release, NULL, NULL);
  g_autofree char *compiler = nvrtc_identity(gpu->nvrtc, gpu->facts.architecture);
  return g_strdup_printf("%s %s\ndriver %d %s\n%s\ncuBLASLt %zu", gpu->facts.name, serial,
                         gpu->driver_version, release ? release : "", compiler,
                         gpu->blas ? gpu->blas->cublasLtGetVersion() : 0);
}

// ---- Streams

bool gpu_enter(const Gpu *gpu, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuCtxSetCurrent(gpu->context), "select the GPU", error);
}

bool gpu_wait(const Gpu *gpu, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuStreamSynchronize(gpu->streams[0]), "finish the GPU's work",
                    error);
}

void gpu_settle(const Gpu *gpu) {
  if (gpu_enter(gpu, NULL))
    gpu_wait(gpu, NULL);
}

bool gpu_mark(const Gpu *gpu, CudaEvent *event, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuEventRecord(event, gpu->streams[0]), "record an event",
                    error);
}

// One event serves every call, since a wait refers to the record that was the latest when it was queued.
bool gpu_order(const Gpu *gpu, CudaStream *first, CudaStream *second, GError **error) {
  CudaStatus status = gpu->driver.cuEventRecord(gpu->handover, first);
  if (status == 0)
    status = gpu->driver.cuStreamWaitEvent(second, gpu->handover, 0);
  return cuda_check(&gpu->driver, status, "order two streams", error);
}

// ---- Memory

int64_t gpu_free_bytes(const Gpu *gpu) {
  size_t free_bytes = 0, total_bytes = 0;
  return gpu_enter(gpu, NULL) && gpu->driver.cuMemGetInfo_v2(&free_bytes, &total_bytes) == 0
             ? (int64_t)free_bytes
             : 0;
}

bool gpu_allocate(const Gpu *gpu, size_t bytes, CudaAddress *address, GError **error) {
  CudaStatus status = gpu->driver.cuMemAlloc_v2(address, bytes);
  if (status == CUDA_OUT_OF_MEMORY)
    return fail_for_memory(error, GPU_PLACE, (int64_t)bytes, gpu_free_bytes(gpu));
  return cuda_check(&gpu->driver, status, "allocate memory", error);
}

bool gpu_upload(const Gpu *gpu, CudaAddress to, const void *from, size_t bytes, CudaStream *stream,
                GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuMemcpyHtoDAsync_v2(to, from, bytes, stream),
                    "copy to the GPU", error);
}

bool gpu_download(const Gpu *gpu, void *to, CudaAddress from, size_t bytes, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuMemcpyDtoHAsync_v2(to, from, bytes, gpu->streams[0]),
                    "copy from the GPU", error);
}

bool gpu_copy(const Gpu *gpu, CudaAddress to, CudaAddress from, size_t bytes, GError **error) {
  return cuda_check(&gpu->driver, gpu->driver.cuMemcpyDtoDAsync_v2(to, from, bytes, gpu->streams[0]),
                    "copy within the GPU", error);
}

// ---- Kernels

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
