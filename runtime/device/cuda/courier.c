#include "runtime/device/cuda/courier.h"

// From this size on, crossing the bus takes longer than the extra copy and events that hide it.
enum { OVERLAPPED_BYTES = 256 << 10 };

typedef struct {
  Parcel base;
  const Gpu *gpu;
  CudaAddress tensor;
  size_t bytes;
  CudaAddress landing; // of a large parcel that is sent: where it waits until the tensor is free
  CudaEvent *delivered;
} GpuParcel;

static void destroy_parcel(Parcel *base) {
  GpuParcel *parcel = (GpuParcel *)base;
  const CudaDriver *driver = &parcel->gpu->driver;
  gpu_settle(parcel->gpu);
  if (parcel->delivered)
    driver->cuEventDestroy_v2(parcel->delivered);
  if (parcel->landing)
    driver->cuMemFree_v2(parcel->landing);
  if (base->values)
    driver->cuMemFreeHost(base->values);
  g_free(parcel);
}

static Parcel *create_parcel(void *context, DeviceMemory memory, Direction direction, GError **error) {
  const Gpu *gpu = context;
  const CudaDriver *driver = &gpu->driver;
  GpuParcel *parcel = g_new(GpuParcel, 1);
  *parcel = (GpuParcel){.gpu = gpu, .tensor = memory.address.integer, .bytes = memory.floats * sizeof(float)};
  bool overlapped = direction == TO_DEVICE && parcel->bytes >= OVERLAPPED_BYTES;
  void *pinned = NULL;
  bool made =
      gpu_enter(gpu, error) &&
      cuda_check(driver, driver->cuMemAllocHost_v2(&pinned, parcel->bytes), "pin the host's memory", error) &&
      cuda_check(driver, driver->cuEventCreate(&parcel->delivered, CUDA_EVENT_UNTIMED), "make an event",
                 error) &&
      (!overlapped || gpu_allocate(gpu, parcel->bytes, &parcel->landing, error));
  parcel->base.values = pinned;
  if (made)
    return &parcel->base;
  destroy_parcel(&parcel->base);
  return NULL;
}

// The upload runs beside the earlier steps, which still read the tensor.
static bool send_overlapped(const GpuParcel *parcel, GError **error) {
  const Gpu *gpu = parcel->gpu;
  return gpu_upload(gpu, parcel->landing, parcel->base.values, parcel->bytes, gpu->uploads, error) &&
         gpu_order(gpu, gpu->uploads, gpu->streams[0], error) &&
         gpu_copy(gpu, parcel->tensor, parcel->landing, parcel->bytes, error);
}

static bool send_parcel(Parcel *base, GError **error) {
  const GpuParcel *parcel = (GpuParcel *)base;
  const Gpu *gpu = parcel->gpu;
  return gpu_enter(gpu, error) &&
         (parcel->landing
              ? send_overlapped(parcel, error)
              : gpu_upload(gpu, parcel->tensor, base->values, parcel->bytes, gpu->streams[0], error)) &&
         gpu_mark(gpu, parcel->delivered, error);
}

static bool fetch_parcel(Parcel *base, GError **error) {
  const GpuParcel *parcel = (GpuParcel *)base;
  const Gpu *gpu = parcel->gpu;
  return gpu_enter(gpu, error) && gpu_download(gpu, base->values, parcel->tensor, parcel->bytes, error) &&
         gpu_mark(gpu, parcel->delivered, error);
}

static bool await_parcel(Parcel *base, GError **error) {
  const GpuParcel *parcel = (GpuParcel *)base;
  const CudaDriver *driver = &parcel->gpu->driver;
  return gpu_enter(parcel->gpu, error) &&
         cuda_check(driver, driver->cuEventSynchronize(parcel->delivered), "finish the GPU's work", error);
}

const Courier CUDA_COURIER = {.create = create_parcel,
                              .destroy = destroy_parcel,
                              .send = send_parcel,
                              .fetch = fetch_parcel,
                              .await = await_parcel};
