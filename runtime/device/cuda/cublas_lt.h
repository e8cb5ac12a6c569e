// The part of cuBLASLt's API that is used, declared here so that building needs no toolkit.
#pragma once

#include "runtime/device/cuda/driver.h"

typedef struct cublasLtContext BlasHandle;
typedef struct BlasOperation BlasOperation;
typedef struct BlasLayout BlasLayout;
typedef struct BlasPreference BlasPreference;
typedef unsigned BlasStatus; // 0 is success

typedef struct {
  uint64_t data[8];
} BlasAlgorithm;

typedef struct {
  BlasAlgorithm algorithm;
  size_t workspace_bytes;
  BlasStatus status;
  float waves;
  int reserved[4];
} BlasChoice;

// X(ours, cublasLt.h's, value)
#define CUBLAS_LT_CONSTANTS(X)                                                                               \
  X(BLAS_FLOAT, CUDA_R_32F, 0)                                                                               \
  X(BLAS_COMPUTE_F32, CUBLAS_COMPUTE_32F, 68)                                                                \
  X(BLAS_COMPUTE_BF16, CUBLAS_COMPUTE_32F_FAST_16BF, 75)                                                     \
  X(BLAS_COMPUTE_TF32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                     \
  X(BLAS_AS_STORED, CUBLAS_OP_N, 0)                                                                          \
  X(BLAS_TRANSPOSED, CUBLAS_OP_T, 1)                                                                         \
  X(BLAS_ADD_BIAS, CUBLASLT_EPILOGUE_BIAS, 4)                                                                \
  X(BLAS_REDUCE_IN_WORKSPACE, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)                                     \
  X(BLAS_OPERATION_TRANSPOSE_A, CUBLASLT_MATMUL_DESC_TRANSA, 3)                                              \
  X(BLAS_OPERATION_TRANSPOSE_B, CUBLASLT_MATMUL_DESC_TRANSB, 4)                                              \
  X(BLAS_OPERATION_EPILOGUE, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                                               \
  X(BLAS_OPERATION_BIAS, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                                               \
  X(BLAS_LAYOUT_BATCH, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                                \
  X(BLAS_LAYOUT_BATCH_STRIDE, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                                \
  X(BLAS_PREFER_WORKSPACE_BYTES, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                \
  X(BLAS_PREFER_REDUCTIONS, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                   \
  X(BLAS_PREFER_ALIGNMENT_A, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                  \
  X(BLAS_PREFER_ALIGNMENT_B, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                  \
  X(BLAS_PREFER_ALIGNMENT_C, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                  \
  X(BLAS_PREFER_ALIGNMENT_D, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

#define CONSTANT(ours, theirs, value) ours = (value),
enum { CUBLAS_LT_CONSTANTS(CONSTANT) };
#undef CONSTANT

// X(result, name, parameters)
#define CUBLAS_LT_FUNCTIONS(X)                                                                               \
  X(size_t, cublasLtGetVersion, (void))                                                                      \
  X(const char *, cublasLtGetStatusString, (BlasStatus))                                                     \
  X(BlasStatus, cublasLtCreate, (BlasHandle **))                                                             \
  X(BlasStatus, cublasLtDestroy, (BlasHandle *))                                                             \
  X(BlasStatus, cublasLtMatmulDescCreate, (BlasOperation **, unsigned compute_type, unsigned scale_type))    \
  X(BlasStatus, cublasLtMatmulDescSetAttribute, (BlasOperation *, unsigned attribute, const void *, size_t)) \
  X(BlasStatus, cublasLtMatmulDescDestroy, (BlasOperation *))                                                \
  X(BlasStatus, cublasLtMatrixLayoutCreate,                                                                  \
    (BlasLayout **, unsigned type, uint64_t rows, uint64_t columns, int64_t leading))                        \
  X(BlasStatus, cublasLtMatrixLayoutSetAttribute, (BlasLayout *, unsigned attribute, const void *, size_t))  \
  X(BlasStatus, cublasLtMatrixLayoutDestroy, (BlasLayout *))                                                 \
  X(BlasStatus, cublasLtMatmulPreferenceCreate, (BlasPreference **))                                         \
  X(BlasStatus, cublasLtMatmulPreferenceSetAttribute,                                                        \
    (BlasPreference *, unsigned attribute, const void *, size_t))                                            \
  X(BlasStatus, cublasLtMatmulPreferenceDestroy, (BlasPreference *))                                         \
  X(BlasStatus, cublasLtMatmulAlgoGetHeuristic,                                                              \
    (BlasHandle *, BlasOperation *, BlasLayout * a, BlasLayout * b, BlasLayout * c, BlasLayout * d,          \
     BlasPreference *, int wanted, BlasChoice *, int *found))                                                \
  X(BlasStatus, cublasLtMatmul,                                                                              \
    (BlasHandle *, BlasOperation *, const void *alpha, const void *a, BlasLayout *, const void *b,           \
     BlasLayout *, const void *beta, const void *c, BlasLayout *, void *d, BlasLayout *,                     \
     const BlasAlgorithm *, void *workspace, size_t workspace_bytes, CudaStream *))

typedef struct {
#define FIELD(result, name, parameters) __typeof__(result parameters) *(name);
  CUBLAS_LT_FUNCTIONS(FIELD)
#undef FIELD
  BlasHandle *handle;
} Blas;

// Opens the library at NSM_CUBLASLT, or else the system's, for the calling thread's context.
Blas *blas_create(GError **error);
void blas_destroy(Blas *blas);
