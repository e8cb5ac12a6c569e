// The interfaces of the driver, cuBLASLt and NCCL, as far as they can be checked without a GPU.
#include "runtime/cluster/nccl.h"
#include "runtime/engine.h"
#include "tests/support/test.h"

#include <dlfcn.h>

#define STUB_DRIVER "/usr/local/cuda/lib64/stubs/libcuda.so"
#define REAL_CUBLAS_LT "/usr/local/cuda/lib64/libcublasLt.so"

#if __has_include("/usr/local/cuda/include/cuda.h")
#include "/usr/local/cuda/include/cuda.h"

#define SAME_PROTOTYPE(name, parameters)                                                                     \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), CudaStatus parameters),                      \
                 #name " differs from cuda.h");
CUDA_DRIVER_FUNCTIONS(SAME_PROTOTYPE)

#define SAME_CONSTANT(ours, theirs, value)                                                                   \
  _Static_assert((int)(ours) == (theirs), #ours " differs from " #theirs);
CUDA_DRIVER_CONSTANTS(SAME_CONSTANT)
#endif

#if __has_include(<cublasLt.h>)
#include <cublasLt.h>

CUBLAS_LT_CONSTANTS(SAME_CONSTANT)

_Static_assert(sizeof(BlasAlgorithm) == sizeof(cublasLtMatmulAlgo_t) &&
                   sizeof(BlasChoice) == sizeof(cublasLtMatmulHeuristicResult_t) &&
                   offsetof(BlasChoice, algorithm) == offsetof(cublasLtMatmulHeuristicResult_t, algo) &&
                   offsetof(BlasChoice, workspace_bytes) ==
                       offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize) &&
                   offsetof(BlasChoice, status) == offsetof(cublasLtMatmulHeuristicResult_t, state),
               "a structure differs from cublasLt.h");

// The header's structures have no tags to declare, so its names take the place of ours.
#define BlasOperation cublasLtMatmulDescOpaque_t
#define BlasLayout cublasLtMatrixLayoutOpaque_t
#define BlasPreference cublasLtMatmulPreferenceOpaque_t
#define BlasAlgorithm cublasLtMatmulAlgo_t
#define BlasChoice cublasLtMatmulHeuristicResult_t
#define SAME_BLAS_PROTOTYPE(result, name, parameters)                                                        \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters),                          \
                 #name " differs from cublasLt.h");
CUBLAS_LT_FUNCTIONS(SAME_BLAS_PROTOTYPE)
#endif

#if __has_include(<nccl.h>)
#include <nccl.h>

NCCL_CONSTANTS(SAME_CONSTANT)
_Static_assert(sizeof(NcclId) == sizeof(ncclUniqueId), "NcclId differs from nccl.h");

#define NcclId ncclUniqueId
#define SAME_NCCL_PROTOTYPE(result, name, parameters)                                                        \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters),                          \
                 #name " differs from nccl.h");
NCCL_FUNCTIONS(SAME_NCCL_PROTOTYPE)
#endif

static void assert_no_gpu(const char *driver, const char *text) {
  g_setenv("NSM_CUDA_DRIVER", driver, TRUE);
  GError *error = NULL;
  assert_null(engine_create(&(EngineOptions){.device = DEVICE_CUDA}, &error));
  assert_error_says(&error, text);
  g_autoptr(Engine) engine = engine_create(&(EngineOptions){.device = DEVICE_AUTO, .threads = 1}, &error);
  assert_no_error(error);
  assert_true(g_str_has_prefix(engine_describe(engine), "CPU, 1 thread, "));
}

static void a_missing_driver_is_explained(G_GNUC_UNUSED void **state) {
  assert_no_gpu(NSM_SOURCE_DIR "/no-such-driver.so", "cannot load the NVIDIA driver");
}

static void a_missing_function_is_named(G_GNUC_UNUSED void **state) {
  assert_no_gpu("libm.so.6", "it lacks cuInit");
}

// The toolkit's stub exports all that a driver does, and fails every call.
static void the_stub_has_every_function_and_no_gpu(G_GNUC_UNUSED void **state) {
  if (!g_file_test(STUB_DRIVER, G_FILE_TEST_EXISTS))
    skip();
  assert_no_gpu(STUB_DRIVER, "CUDA cannot find a GPU");
}

// It is not started: with no GPU, cublasLtCreate fails and leaks.
static void the_real_cublas_lt_has_every_function(G_GNUC_UNUSED void **state) {
  void *library = dlopen(REAL_CUBLAS_LT, RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    skip();
#define IS_EXPORTED(result, name, parameters) assert_non_null(dlsym(library, #name));
  CUBLAS_LT_FUNCTIONS(IS_EXPORTED)
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_missing_driver_is_explained),
      cmocka_unit_test(a_missing_function_is_named),
      cmocka_unit_test(the_stub_has_every_function_and_no_gpu),
      cmocka_unit_test(the_real_cublas_lt_has_every_function),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
