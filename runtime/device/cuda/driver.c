#include "runtime/device/cuda/driver.h"

#include "runtime/device/cuda/library.h"

#define SYMBOL(name, parameters) {#name, offsetof(CudaDriver, name)},
static const Library DRIVER_LIBRARY = {
    .title = "the NVIDIA driver",
    .variable = "NSM_CUDA_DRIVER",
    .paths = (const char *const[]){"libcuda.so.1", NULL},
    .symbols = (const LibrarySymbol[]){CUDA_DRIVER_FUNCTIONS(SYMBOL){0}},
};
#undef SYMBOL

bool cuda_driver_open(CudaDriver *driver, GError **error) {
  if (!library_open(&DRIVER_LIBRARY, driver, error))
    return false;
  CudaStatus status = driver->cuInit(0);
  if (status != CUDA_NO_DEVICE && status != CUDA_STUB_LIBRARY)
    return cuda_check(driver, status, "start its driver", error);
  g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_ABSENT, "CUDA cannot find a GPU: %s",
              status == CUDA_NO_DEVICE ? "none is installed, or CUDA_VISIBLE_DEVICES hides it"
                                       : "the driver is only the toolkit's stub");
  return false;
}

bool cuda_check(const CudaDriver *driver, CudaStatus status, const char *action, GError **error) {
  if (status == 0)
    return true;
  const char *cause = NULL;
  driver->cuGetErrorString(status, &cause);
  return fail_with(error, "CUDA cannot %s: %s (error %u)", action, cause ? cause : "unknown cause", status);
}
