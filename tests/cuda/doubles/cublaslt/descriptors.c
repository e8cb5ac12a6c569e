#include "tests/cuda/doubles/cublaslt/descriptors.h"

#include <string.h>

const Kind LAYOUT = {"matrix layout", sizeof(Layout), NULL};
const Kind OPERATION = {"matmul descriptor", sizeof(Operation), NULL};
const Kind PREFERENCE = {"matmul preference", sizeof(Preference), NULL};

cublasStatus_t library_status(CUresult status) {
  return status == CUDA_SUCCESS               ? CUBLAS_STATUS_SUCCESS
         : status == CUDA_ERROR_NOT_SUPPORTED ? CUBLAS_STATUS_NOT_SUPPORTED
         : status == CUDA_ERROR_INVALID_VALUE ? CUBLAS_STATUS_INVALID_VALUE
                                              : CUBLAS_STATUS_EXECUTION_FAILED;
}

const char *cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success"
                                         : "cuBLASLt's double refused, and said why on the standard error";
}

size_t cublasLtGetVersion(void) {
  return CUBLAS_VERSION;
}

typedef struct {
  const Kind *kind;
  int name;
  size_t offset, bytes;
} Attribute;

#define FIELD(Type, field) offsetof(Type, field), sizeof(((Type *)NULL)->field)
static const Attribute ATTRIBUTES[] = {
    {&LAYOUT, CUBLASLT_MATRIX_LAYOUT_ORDER, FIELD(Layout, order)},
    {&LAYOUT, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, FIELD(Layout, batch)},
    {&LAYOUT, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, FIELD(Layout, batch_stride)},
    {&OPERATION, CUBLASLT_MATMUL_DESC_TRANSA, FIELD(Operation, transpose_a)},
    {&OPERATION, CUBLASLT_MATMUL_DESC_TRANSB, FIELD(Operation, transpose_b)},
    {&OPERATION, CUBLASLT_MATMUL_DESC_EPILOGUE, FIELD(Operation, epilogue)},
    {&OPERATION, CUBLASLT_MATMUL_DESC_BIAS_POINTER, FIELD(Operation, bias)},
    {&OPERATION, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, FIELD(Operation, bias_batch_stride)},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, FIELD(Preference, workspace_bytes)},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, FIELD(Preference, reduction_schemes)},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, FIELD(Preference, alignment[OPERAND_A])},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, FIELD(Preference, alignment[OPERAND_B])},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, FIELD(Preference, alignment[OPERAND_C])},
    {&PREFERENCE, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, FIELD(Preference, alignment[OPERAND_D])},
};
#undef FIELD

static cublasStatus_t set_attribute(const char *function, const Kind *kind, void *object, int name,
                                    const void *value, size_t bytes) {
  g_auto(Call) call = call_begin(function);
  Attribute found = {0};
  for (size_t i = 0; i < G_N_ELEMENTS(ATTRIBUTES); i++)
    if (ATTRIBUTES[i].kind == kind && ATTRIBUTES[i].name == name)
      found = ATTRIBUTES[i];
  if (demand_object(&call, object, kind) &&
      demand(&call, found.kind != NULL, CUDA_ERROR_NOT_SUPPORTED, "the double lacks attribute %d", name) &&
      demand(&call, bytes == found.bytes, CUDA_ERROR_INVALID_VALUE, "attribute %d has %zu bytes, not %zu",
             name, found.bytes, bytes))
    memcpy((char *)object + found.offset, value, bytes);
  return library_status(call.status);
}

static void *create(const char *function, const Kind *kind, const void *initial) {
  G_GNUC_UNUSED g_auto(Call) call = call_begin(function);
  return memcpy(object_create(kind), initial, kind->bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  *matLayout = create(__func__, &LAYOUT, &(Layout){type, CUBLASLT_ORDER_COL, 1, rows, cols, ld, 0});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr, const void *buf,
                                                size_t sizeInBytes) {
  return set_attribute(__func__, &LAYOUT, matLayout, attr, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return library_status(destroy_on_request(__func__, matLayout, &LAYOUT));
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  *matmulDesc = create(__func__, &OPERATION,
                       &(Operation){computeType, scaleType, .epilogue = CUBLASLT_EPILOGUE_DEFAULT});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
  return set_attribute(__func__, &OPERATION, matmulDesc, attr, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return library_status(destroy_on_request(__func__, matmulDesc, &OPERATION));
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
  *pref =
      create(__func__, &PREFERENCE, &(Preference){0, {256, 256, 256, 256}, CUBLASLT_REDUCTION_SCHEME_MASK});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
  return set_attribute(__func__, &PREFERENCE, pref, attr, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return library_status(destroy_on_request(__func__, pref, &PREFERENCE));
}
