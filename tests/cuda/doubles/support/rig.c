#include "tests/cuda/doubles/support/rig.h"

#include "compiler/ir/embedded.h"
#include "runtime/device/cuda/nvrtc.h"

GBytes *rig_compile(const char *text, int architecture) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Nvrtc) nvrtc = nvrtc_create(&error);
  assert_no_error(error);
  g_autofree char *source = g_strconcat("#define FUNCTION __device__ __forceinline__\n",
                                        embedded_text(EMBEDDED_PRELUDES, "ptx.h"), text, NULL);
  GBytes *cubin = nvrtc_compile(nvrtc, source, architecture, NULL, &error);
  assert_no_error(error);
  return cubin;
}

Rig *rig_create(void) {
  g_autoptr(GError) error = NULL;
  Rig *rig = g_new0(Rig, 1);
  const CudaDriver *driver = &rig->driver;
  cuda_driver_open(&rig->driver, &error);
  assert_no_error(error);
  CudaContext *context = NULL;
  assert_success(driver->cuDevicePrimaryCtxRetain(&context, 0));
  assert_success(driver->cuCtxSetCurrent(context));
  assert_success(driver->cuStreamCreate(&rig->stream, CUDA_STREAM_NON_BLOCKING));
  assert_success(driver->cuStreamCreate(&rig->side, CUDA_STREAM_NON_BLOCKING));
  assert_success(driver->cuEventCreate(&rig->event, CUDA_EVENT_UNTIMED));
  rig->allocations = g_array_new(FALSE, FALSE, sizeof(CudaAddress));
  return rig;
}

void rig_destroy(Rig *rig) {
  const CudaDriver *driver = &rig->driver;
  for (guint i = 0; i < rig->allocations->len; i++)
    driver->cuMemFree_v2(g_array_index(rig->allocations, CudaAddress, i));
  if (rig->module)
    driver->cuModuleUnload(rig->module);
  driver->cuEventDestroy_v2(rig->event);
  driver->cuStreamDestroy_v2(rig->side);
  driver->cuStreamDestroy_v2(rig->stream);
  driver->cuDevicePrimaryCtxRelease_v2(0);
  g_array_unref(rig->allocations);
  g_free(rig);
}

int rig_architecture(const Rig *rig) {
  int major = 0, minor = 0;
  assert_success(rig->driver.cuDeviceGetAttribute(&major, CUDA_ATTRIBUTE_CAPABILITY_MAJOR, 0));
  assert_success(rig->driver.cuDeviceGetAttribute(&minor, CUDA_ATTRIBUTE_CAPABILITY_MINOR, 0));
  return 10 * major + minor;
}

void rig_load(Rig *rig, GBytes *cubin) {
  assert_success(rig->driver.cuModuleLoadData(&rig->module, g_bytes_get_data(cubin, NULL)));
}

CudaFunction *rig_function(const Rig *rig, const char *name) {
  CudaFunction *function = NULL;
  assert_success(rig->driver.cuModuleGetFunction(&function, rig->module, name));
  return function;
}

CudaAddress rig_allocate(Rig *rig, const void *values, size_t bytes) {
  CudaAddress address = 0;
  assert_success(rig->driver.cuMemAlloc_v2(&address, bytes));
  g_array_append_val(rig->allocations, address);
  if (values) {
    assert_success(rig->driver.cuMemcpyHtoDAsync_v2(address, values, bytes, rig->stream));
    assert_success(rig->driver.cuStreamSynchronize(rig->stream));
  }
  return address;
}

CudaStatus rig_read(const Rig *rig, CudaAddress address, void *values, size_t bytes) {
  assert_success(rig->driver.cuMemcpyDtoHAsync_v2(values, address, bytes, rig->stream));
  return rig->driver.cuStreamSynchronize(rig->stream);
}

CudaStatus rig_launch(const Rig *rig, CudaStream *stream, RigLaunch launch) {
  void *parameters[RIG_ARGUMENTS];
  for (int i = 0; i < RIG_ARGUMENTS; i++)
    parameters[i] = &launch.arguments[i];
  return rig->driver.cuLaunchKernel(rig_function(rig, launch.kernel), launch.blocks, 1, 1, launch.threads, 1,
                                    1, launch.shared_bytes, stream, parameters, NULL);
}

void rig_order(const Rig *rig, CudaStream *earlier, CudaStream *later) {
  assert_success(rig->driver.cuEventRecord(rig->event, earlier));
  assert_success(rig->driver.cuStreamWaitEvent(later, rig->event, 0));
}

void rig_begin_capture(const Rig *rig) {
  assert_success(rig->driver.cuStreamBeginCapture_v2(rig->stream, CUDA_CAPTURE_THREAD_LOCAL));
}

CudaGraphExecutable *rig_end_capture(const Rig *rig) {
  CudaGraph *graph = NULL;
  CudaGraphExecutable *executable = NULL;
  assert_success(rig->driver.cuStreamEndCapture(rig->stream, &graph));
  assert_success(rig->driver.cuGraphInstantiateWithFlags(&executable, graph, 0));
  assert_success(rig->driver.cuGraphDestroy(graph));
  return executable;
}
