#include "tests/cuda/doubles/driver/modules.h"

#include "tests/cuda/doubles/driver/streams.h"
#include "tests/cuda/doubles/image.h"
#include "tests/cuda/doubles/settings.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SHARED_BYTES_WITHOUT_OPTING_IN = 48 << 10 };

struct CUmod_st {
  // The file stays open because its number is the library's name: the loader would take a later library of
  // the same name for this one, and the sanitizers read line numbers from it.
  int file;
  void *library;
  char *text;
  GHashTable *functions; // by name
};

static void clear_function(void *object) {
  g_free(((CUfunction)object)->name);
}

static void clear_module(void *object) {
  CUmodule module = object;
  g_hash_table_unref(module->functions);
  g_free(module->text);
  if (module->library)
    dlclose(module->library);
  close(module->file);
}

const Kind FUNCTION = {"function", sizeof(struct CUfunc_st), clear_function};
static const Kind MODULE = {"module", sizeof(struct CUmod_st), clear_module};

static bool demand_fit(Call *call, int built_for) {
  int architecture = pretended_architecture();
  return demand(call, built_for / 10 == architecture / 10 && built_for <= architecture,
                CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin for sm_%d on sm_%d", built_for, architecture) &&
         demand(call, setting_number("DRIVER_VERSION", CUDA_VERSION) / 1000 >= CUDA_VERSION / 1000,
                CUDA_ERROR_INVALID_IMAGE, "the cubin is newer than the driver");
}

static bool open_library(Call *call, CUmodule module, const void *code, size_t bytes) {
  module->file = memfd_create("kernels", MFD_CLOEXEC);
  if (!demand(call, write(module->file, code, bytes) == (ssize_t)bytes, CUDA_ERROR_OPERATING_SYSTEM,
              "cannot store the host's code"))
    return false;
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", module->file);
  module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return demand(call, module->library, CUDA_ERROR_INVALID_IMAGE, "%s", dlerror());
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_sound_context(&call) || !demand_no_capture(&call))
    return call.status;
  if (strcmp(image, image_signature()) != 0)
    return CUDA_ERROR_INVALID_IMAGE;
  ImageHeader header;
  const char *text = (const char *)image + sizeof header;
  memcpy(&header, image, sizeof header);
  if (!demand_fit(&call, header.architecture))
    return call.status;
  CUmodule loaded = object_create(&MODULE);
  loaded->text = g_strdup(text);
  loaded->functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, object_destroy);
  if (open_library(&call, loaded, text + header.text_bytes, header.object_bytes))
    *module = loaded;
  else
    object_destroy(loaded);
  return call.status;
}

CUresult cuModuleUnload(CUmodule hmod) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_context(&call) && demand_no_capture(&call) && demand_object(&call, hmod, &MODULE)) {
    queue_run_all();
    object_destroy(hmod);
  }
  return call.status;
}

static CUfunction find_function(CUmodule module, const char *name) {
  CUfunction function = g_hash_table_lookup(module->functions, name);
  g_autofree char *symbol = g_strconcat("emulated_kernel_", name, NULL);
  const EmulatedKernel *kernel = function ? NULL : dlsym(module->library, symbol);
  if (!kernel)
    return function;
  function = object_create(&FUNCTION);
  *function = (struct CUfunc_st){g_strdup(name), kernel, module->text,
                                 MIN(SHARED_BYTES_WITHOUT_OPTING_IN, pretended_shared_bytes())};
  g_hash_table_insert(module->functions, function->name, function);
  return function;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  g_auto(Call) call = call_begin(__func__);
  if (!demand_sound_context(&call) || !demand_object(&call, hmod, &MODULE))
    return call.status;
  *hfunc = find_function(hmod, name);
  return *hfunc ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) && demand_object(&call, hfunc, &FUNCTION) &&
      demand(&call, attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
             "the double lacks attribute %d", attrib) &&
      demand(&call, value >= 0 && value <= pretended_shared_bytes(), CUDA_ERROR_INVALID_VALUE,
             "%d bytes of shared memory, where the GPU has %d", value, pretended_shared_bytes()))
    hfunc->most_shared_bytes = value;
  return call.status;
}
