#include "runtime/device/cuda/cublas_lt.h"

#include "runtime/device/cuda/library.h"

#define SYMBOL(result, name, parameters) {#name, offsetof(Blas, name)},
static const Library BLAS_LIBRARY = {
    .title = "cuBLASLt",
    .variable = "NSM_CUBLASLT",
    .paths = (const char *const[]){"libcublasLt.so.13", "libcublasLt.so.12",
                                   "/usr/local/cuda/lib64/libcublasLt.so", NULL},
    .symbols = (const LibrarySymbol[]){CUBLAS_LT_FUNCTIONS(SYMBOL){0}},
};
#undef SYMBOL

Blas *blas_create(GError **error) {
  g_autofree Blas *blas = g_new0(Blas, 1);
  if (!library_open(&BLAS_LIBRARY, blas, error))
    return NULL;
  BlasStatus status = blas->cublasLtCreate(&blas->handle);
  if (status == 0)
    return g_steal_pointer(&blas);
  fail_with(error, "cuBLASLt cannot start: %s", blas->cublasLtGetStatusString(status));
  return NULL;
}

void blas_destroy(Blas *blas) {
  if (blas)
    blas->cublasLtDestroy(blas->handle);
  g_free(blas);
}
