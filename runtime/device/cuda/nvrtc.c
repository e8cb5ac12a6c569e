#include "runtime/device/cuda/nvrtc.h"

#include "runtime/device/cuda/library.h"

typedef struct NvrtcProgram NvrtcProgram;

// X(result, name, parameters). A result of 0 is success.
#define NVRTC_FUNCTIONS(X)                                                                                   \
  X(int, nvrtcVersion, (int *major, int *minor))                                                             \
  X(const char *, nvrtcGetErrorString, (int status))                                                         \
  X(int, nvrtcCreateProgram,                                                                                 \
    (NvrtcProgram **, const char *source, const char *name, int header_count, const char *const *headers,    \
     const char *const *header_names))                                                                       \
  X(int, nvrtcDestroyProgram, (NvrtcProgram **))                                                             \
  X(int, nvrtcCompileProgram, (NvrtcProgram *, int option_count, const char *const *options))                \
  X(int, nvrtcGetProgramLogSize, (NvrtcProgram *, size_t *))                                                 \
  X(int, nvrtcGetProgramLog, (NvrtcProgram *, char *))                                                       \
  X(int, nvrtcGetCUBINSize, (NvrtcProgram *, size_t *))                                                      \
  X(int, nvrtcGetCUBIN, (NvrtcProgram *, char *))

struct Nvrtc {
#define FIELD(result, name, parameters) __typeof__(result parameters) *(name);
  NVRTC_FUNCTIONS(FIELD)
#undef FIELD
};

#define SYMBOL(result, name, parameters) {#name, offsetof(Nvrtc, name)},
static const Library NVRTC_LIBRARY = {
    .title = "NVRTC, the CUDA toolkit's run-time compiler",
    .variable = "NSM_NVRTC",
    .paths =
        (const char *const[]){"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so", NULL},
    .symbols = (const LibrarySymbol[]){NVRTC_FUNCTIONS(SYMBOL){0}},
};
#undef SYMBOL

Nvrtc *nvrtc_create(GError **error) {
  g_autoptr(Nvrtc) nvrtc = g_new0(Nvrtc, 1);
  return library_open(&NVRTC_LIBRARY, nvrtc, error) ? g_steal_pointer(&nvrtc) : NULL;
}

void nvrtc_destroy(Nvrtc *nvrtc) {
  g_free(nvrtc);
}

int nvrtc_version(const Nvrtc *nvrtc) {
  int major = 0, minor = 0;
  nvrtc->nvrtcVersion(&major, &minor);
  return 1000 * major + 10 * minor;
}

// How kernels are compiled. Denormal numbers are flushed, as on the CPU. From CUDA 12.9 on, NVRTC would start
// the driver to keep a cache of its own, which only doubles ours.
static char **compile_options(const Nvrtc *nvrtc, int architecture) {
  g_autofree char *options =
      g_strdup_printf("--gpu-architecture=sm_%d --std=c++17 --ftz=true --ptxas-options=--verbose "
                      "--ptxas-options=--warn-on-double-precision-use%s",
                      architecture, nvrtc_version(nvrtc) >= 12090 ? " --no-cache" : "");
  return g_strsplit(options, " ", -1);
}

char *nvrtc_identity(const Nvrtc *nvrtc, int architecture) {
  g_auto(GStrv) options = compile_options(nvrtc, architecture);
  g_autofree char *joined = g_strjoinv(" ", options);
  return g_strdup_printf("NVRTC %d %s", nvrtc_version(nvrtc), joined);
}

static char *program_log(const Nvrtc *nvrtc, NvrtcProgram *program) {
  size_t size = 0;
  nvrtc->nvrtcGetProgramLogSize(program, &size);
  char *log = g_malloc0(size + 1);
  nvrtc->nvrtcGetProgramLog(program, log);
  return log;
}

static int take_cubin(const Nvrtc *nvrtc, NvrtcProgram *program, GBytes **cubin) {
  size_t size = 0;
  int status = nvrtc->nvrtcGetCUBINSize(program, &size);
  g_autofree char *bytes = g_malloc(size);
  if (status == 0)
    status = nvrtc->nvrtcGetCUBIN(program, bytes);
  if (status == 0)
    *cubin = g_bytes_new_take(g_steal_pointer(&bytes), size);
  return status;
}

GBytes *nvrtc_compile(const Nvrtc *nvrtc, const char *source, int architecture, GString *log,
                      GError **error) {
  NvrtcProgram *program = NULL;
  int status = nvrtc->nvrtcCreateProgram(&program, source, "kernels.cu", 0, NULL, NULL);
  if (status != 0) {
    fail_with(error, "NVRTC cannot start: %s", nvrtc->nvrtcGetErrorString(status));
    return NULL;
  }
  g_auto(GStrv) options = compile_options(nvrtc, architecture);
  status = nvrtc->nvrtcCompileProgram(program, (int)g_strv_length(options), (const char *const *)options);
  g_autofree char *messages = program_log(nvrtc, program);
  if (log)
    g_string_append(log, messages);
  GBytes *cubin = NULL;
  if (status == 0)
    status = take_cubin(nvrtc, program, &cubin);
  if (status != 0)
    fail_with(error, "NVRTC cannot compile for sm_%d (%s):\n%.4000s", architecture,
              nvrtc->nvrtcGetErrorString(status), g_strchomp(messages));
  nvrtc->nvrtcDestroyProgram(&program);
  return cubin;
}
