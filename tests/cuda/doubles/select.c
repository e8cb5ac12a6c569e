#include "tests/cuda/doubles/select.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdio.h>

static void *doubles;

bool select_doubles(void) {
  const char *bundled = g_getenv("NSM_TEST_DOUBLES"), *library = bundled ? bundled : DOUBLES_LIBRARY;
  if (!*library) {
    puts("Skipped: the GPU's doubles need the CUDA toolkit's headers, a C++ compiler and x86-64.");
    return false;
  }
  doubles = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (!doubles)
    g_error("%s", dlerror());
  g_setenv("NSM_CUDA_DRIVER", library, TRUE);
  g_setenv("NSM_NVRTC", library, TRUE);
  g_setenv("NSM_CUBLASLT", library, TRUE);
  if (!bundled)
    g_setenv("NSM_CACHE_DIR", DOUBLES_CACHE, TRUE);
  puts("The GPU is emulated.");
  return true;
}

bool select_gpu(void) {
  return g_strcmp0(g_getenv("NSM_TEST_REAL_GPU"), "1") == 0 || select_doubles();
}

bool gpu_is_emulated(void) {
  return doubles != NULL;
}

void pretend(const char *name, const char *value) {
  g_autofree char *variable = g_strconcat("NSM_DOUBLE_", name, NULL);
  if (value)
    g_setenv(variable, value, TRUE);
  else
    g_unsetenv(variable);
}

DoubleCounts double_counts(void) {
  DoubleCounts counts = {0};
  __typeof__(nsm_double_counts) *read_counts = doubles ? dlsym(doubles, "nsm_double_counts") : NULL;
  if (read_counts)
    read_counts(&counts);
  return counts;
}
