// What the driver tells of itself and of the GPU that it pretends to have.
#include "tests/cuda/doubles/driver/context.h"
#include "tests/cuda/doubles/settings.h"

#include <string.h>

CUresult cuDriverGetVersion(int *driverVersion) {
  *driverVersion = (int)setting_number("DRIVER_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
  static const struct {
    CUresult status;
    const char *text;
  } texts[] = {{CUDA_SUCCESS, "no error"},
               {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
               {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"},
               {CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"},
               {CUDA_ERROR_NOT_FOUND, "named symbol not found"},
               {CUDA_ERROR_NOT_READY, "device not ready"},
               {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"},
               {CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"}};
  *pStr = "the driver's double refused, and said why on the standard error";
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    if (texts[i].status == error)
      *pStr = texts[i].text;
  return CUDA_SUCCESS;
}

static bool demand_device(Call *call, int device) {
  return demand_driver(call) && demand(call, device == 0, CUDA_ERROR_INVALID_DEVICE, "no device %d", device);
}

CUresult cuDeviceGetCount(int *count) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_driver(&call))
    *count = (int)setting_number("DEVICES", 1);
  return call.status;
}

static int ordinal_in_use;

int device_ordinal(void) {
  return ordinal_in_use;
}

// A process uses one GPU, whose handle is 0 whichever it is.
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_driver(&call) && demand(&call, ordinal >= 0 && ordinal < setting_number("DEVICES", 1),
                                     CUDA_ERROR_INVALID_DEVICE, "no device %d", ordinal)) {
    *device = 0;
    ordinal_in_use = ordinal;
  }
  return call.status;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_device(&call, dev))
    g_strlcpy(name, "Emulated GPU", len);
  return call.status;
}

// A faulty GPU is another GPU, so that what is remembered of a sound one does not vouch for it.
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_device(&call, dev)) {
    memset(uuid, 0, sizeof *uuid);
    g_snprintf(uuid->bytes, sizeof uuid->bytes, "%s %d", setting_number("FAULTY", 0) ? "faulty" : "sound",
               pretended_architecture());
  }
  return call.status;
}

// Negative if the double has none.
static int attribute_value(CUdevice_attribute attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return pretended_architecture() / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return pretended_architecture() % 10;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return (int)setting_number("MULTIPROCESSORS", 132);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return pretended_shared_bytes();
  default:
    return -1;
  }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  g_auto(Call) call = call_begin(__func__);
  int value = attribute_value(attrib);
  if (demand_device(&call, dev) &&
      demand(&call, value >= 0, CUDA_ERROR_INVALID_VALUE, "the double lacks attribute %d", attrib))
    *pi = value;
  return call.status;
}
