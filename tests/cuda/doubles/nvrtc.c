// The double of NVRTC. Compiling here, and not when a module is loaded, lets the product spread the work over
// its threads and keep the result in its cache.
#include "tests/cuda/doubles/host_compiler.h"
#include "tests/cuda/doubles/image.h"

#include <string.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#include <nvrtc.h>
#pragma GCC visibility pop

typedef struct {
  char *text;
  GString *log;
  GByteArray *image;
} Compilation;

const char *image_signature(void) {
  static char *signature;
  if (g_once_init_enter(&signature)) {
    g_autofree char *hash = host_compiler_hash();
    g_once_init_leave(&signature, g_strconcat("nsm test double ", hash, NULL));
  }
  return signature;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = CUDA_VERSION / 1000;
  *minor = CUDA_VERSION % 1000 / 10;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_SUCCESS             ? "NVRTC_SUCCESS"
         : result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION"
                                             : "NVRTC_ERROR_INVALID_INPUT";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, G_GNUC_UNUSED const char *name,
                               int numHeaders, G_GNUC_UNUSED const char *const *headers,
                               G_GNUC_UNUSED const char *const *includeNames) {
  if (numHeaders != 0)
    return NVRTC_ERROR_INVALID_INPUT;
  Compilation *compilation = g_new(Compilation, 1);
  *compilation = (Compilation){g_strdup(src), g_string_new(NULL), g_byte_array_new()};
  *prog = (nvrtcProgram)compilation;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
  Compilation *compilation = (Compilation *)g_steal_pointer(prog);
  g_free(compilation->text);
  g_string_free(compilation->log, TRUE);
  g_byte_array_unref(compilation->image);
  g_free(compilation);
  return NVRTC_SUCCESS;
}

// 0 unless a real architecture is asked for.
static int find_architecture(int count, const char *const *options) {
  const char *prefix = "--gpu-architecture=sm_";
  for (int i = 0; i < count; i++)
    if (g_str_has_prefix(options[i], prefix))
      return (int)g_ascii_strtoll(options[i] + strlen(prefix), NULL, 10);
  return 0;
}

static void pack_image(Compilation *compilation, int architecture, GBytes *object) {
  ImageHeader header;
  memset(&header, 0, sizeof header); // with its padding, since the cache names an image by its hash
  g_strlcpy(header.signature, image_signature(), sizeof header.signature);
  header.architecture = architecture;
  header.text_bytes = strlen(compilation->text) + 1;
  const void *code = g_bytes_get_data(object, &header.object_bytes);
  g_byte_array_set_size(compilation->image, 0);
  g_byte_array_append(compilation->image, (const void *)&header, sizeof header);
  g_byte_array_append(compilation->image, (const void *)compilation->text, header.text_bytes);
  g_byte_array_append(compilation->image, code, header.object_bytes);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
  Compilation *compilation = (Compilation *)prog;
  int architecture = find_architecture(numOptions, options);
  if (architecture == 0) {
    g_string_append(compilation->log, "only --gpu-architecture=sm_NN gives a cubin");
    return NVRTC_ERROR_INVALID_INPUT;
  }
  g_autoptr(GBytes) object = host_compile(compilation->text, architecture, compilation->log);
  if (!object)
    return NVRTC_ERROR_COMPILATION;
  pack_image(compilation, architecture, object);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
  *logSizeRet = ((const Compilation *)prog)->log->len + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
  const GString *messages = ((const Compilation *)prog)->log;
  memcpy(log, messages->str, messages->len + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
  *cubinSizeRet = ((const Compilation *)prog)->image->len;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
  const GByteArray *image = ((const Compilation *)prog)->image;
  if (image->len == 0)
    return NVRTC_ERROR_INVALID_INPUT;
  memcpy(cubin, image->data, image->len);
  return NVRTC_SUCCESS;
}
