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
  return library_open(&DRIVER_LIBRARY, driver, error) &&
         cuda_check(driver, driver->cuInit(0), "find a GPU", error);
}

bool cuda_check(const CudaDriver *driver, CudaStatus status, const char *action, GError **error) {
  if (status == 0)
    return true;
  const char *cause = NULL;
  driver->cuGetErrorString(status, &cause);
  return fail_with(error, "CUDA cannot %s: %s (error %u)", action, cause ? cause : "unknown cause", status);
}
