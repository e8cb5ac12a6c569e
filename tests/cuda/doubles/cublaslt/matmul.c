// Choosing an algorithm and running it. The one algorithm on offer uses a workspace if it may, and needs
// exactly the alignment that the preference promised.
#include "tests/cuda/doubles/cublaslt/product.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/streams.h"
#include "tests/cuda/doubles/settings.h"

#include <string.h>

enum { WORKSPACE_BYTES = 64 << 10, WORKSPACE_ALIGNMENT = 256, BEST_BIAS_ALIGNMENT = 16 };
static const CUresult INVALID = CUDA_ERROR_INVALID_VALUE, UNSUPPORTED = CUDA_ERROR_NOT_SUPPORTED;
static const char *const OPERAND_NAMES[OPERAND_COUNT] = {"A", "B", "C", "D"};

// ---- Handles

struct cublasLtContext {
  GHashTable *streams_by_workspace; // its values are Claims
};

typedef struct {
  Guarded *allocation; // a reference
  CUstream stream;
} Claim;

static void free_claim(void *claim) {
  g_rc_box_release(((Claim *)claim)->allocation);
  g_free(claim);
}

static void clear_handle(void *object) {
  g_hash_table_unref(((cublasLtHandle_t)object)->streams_by_workspace);
}

static const Kind HANDLE = {"cuBLASLt handle", sizeof(struct cublasLtContext), clear_handle};

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
  g_auto(Call) call = call_begin(__func__);
  if (demand_sound_context(&call) && demand_no_capture(&call)) {
    *lightHandle = object_create(&HANDLE);
    (*lightHandle)->streams_by_workspace = g_hash_table_new_full(NULL, NULL, NULL, free_claim);
  }
  return library_status(call.status);
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
  return library_status(destroy_on_request(__func__, lightHandle, &HANDLE));
}

// ---- Problems

static int64_t matrix_floats(const Layout *layout) {
  return ((int64_t)layout->columns - 1) * layout->leading_dimension + (int64_t)layout->rows;
}

static bool demand_layout(Call *call, const Layout *layout, const char *name, int batch) {
  return demand(call, layout->type == CUDA_R_32F && layout->order == CUBLASLT_ORDER_COL, UNSUPPORTED,
                "%s is not float32 in column order", name) &&
         demand(call, layout->rows > 0 && layout->columns > 0 && batch > 0, INVALID, "%s is empty", name) &&
         demand(call, layout->leading_dimension >= (int64_t)layout->rows, INVALID,
                "the leading dimension of %s is less than its rows", name) &&
         demand(call, layout->batch == batch && layout->batch_stride >= 0, INVALID,
                "the batch of %s is not that of D, or runs backwards", name);
}

static bool demand_operation(Call *call, const Operation *operation) {
  int32_t type = operation->compute_type;
  bool has_bias = operation->epilogue == CUBLASLT_EPILOGUE_BIAS;
  return demand(call,
                operation->scale_type == CUDA_R_32F &&
                    (type == CUBLAS_COMPUTE_32F || type == CUBLAS_COMPUTE_32F_FAST_TF32 ||
                     type == CUBLAS_COMPUTE_32F_FAST_16BF),
                UNSUPPORTED, "the double lacks this compute type or scale type") &&
         demand(call, has_bias || operation->epilogue == CUBLASLT_EPILOGUE_DEFAULT, UNSUPPORTED,
                "the double lacks epilogue %u", operation->epilogue) &&
         demand(call, !has_bias || operation->bias, INVALID, "the bias pointer has not been set");
}

static bool demand_extents(Call *call, const Problem *problem) {
  Extent a = operand_extent(problem, OPERAND_A), b = operand_extent(problem, OPERAND_B),
         c = operand_extent(problem, OPERAND_C), d = operand_extent(problem, OPERAND_D);
  return demand(call,
                a.columns == b.rows && a.rows == d.rows && b.columns == d.columns && c.rows == d.rows &&
                    c.columns == d.columns,
                INVALID, "the sizes of the matrices do not fit together");
}

static bool take_problem(Call *call, Problem *problem, cublasLtHandle_t handle, const void *operation,
                         const void *const layouts[OPERAND_COUNT]) {
  if (!demand_sound_context(call) || !demand_object(call, handle, &HANDLE) ||
      !demand_object(call, operation, &OPERATION))
    return false;
  problem->operation = *(const Operation *)operation;
  for (int i = OPERAND_D; i >= 0; i--) {
    if (!demand_object(call, layouts[i], &LAYOUT))
      return false;
    problem->layouts[i] = *(const Layout *)layouts[i];
    if (!demand_layout(call, &problem->layouts[i], OPERAND_NAMES[i], problem->layouts[OPERAND_D].batch))
      return false;
  }
  return demand_operation(call, &problem->operation) && demand_extents(call, problem);
}

// ---- Algorithms

typedef struct {
  Preference preference;
  uint32_t bias_alignment;
  uint64_t problem_hash;
} Algorithm;

_Static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t), "an algorithm fits in its opaque type");

static uint64_t hash_problem(const Problem *problem) {
  const Operation *operation = &problem->operation;
  uint64_t hash = 1 + operation->compute_type;
  hash = ((hash * 31 + operation->epilogue) * 31 + operation->transpose_a) * 31 + operation->transpose_b;
  for (const Layout *layout = problem->layouts; layout < problem->layouts + OPERAND_COUNT; layout++)
    hash = ((hash * 8191 + layout->rows) * 8191 + layout->columns) * 8191 + layout->leading_dimension;
  return hash;
}

static bool offers_algorithm(const Operation *operation) {
  return !setting_is("NO_ALGORITHM", "all") &&
         !(setting_is("NO_ALGORITHM", "bias") && operation->epilogue == CUBLASLT_EPILOGUE_BIAS);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t lightHandle,
                                              cublasLtMatmulDesc_t operationDesc,
                                              cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc,
                                              cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
                                              cublasLtMatmulPreference_t preference, int requestedAlgoCount,
                                              cublasLtMatmulHeuristicResult_t heuristicResultsArray[],
                                              int *returnAlgoCount) {
  g_auto(Call) call = call_begin(__func__);
  Problem problem;
  *returnAlgoCount = 0;
  if (!take_problem(&call, &problem, lightHandle, operationDesc,
                    (const void *[]){Adesc, Bdesc, Cdesc, Ddesc}) ||
      !demand_no_capture(&call) || !demand_object(&call, preference, &PREFERENCE) ||
      !demand(&call, requestedAlgoCount > 0, INVALID, "no algorithm is asked for"))
    return library_status(call.status);
  for (int i = 0; i < requestedAlgoCount; i++)
    heuristicResultsArray[i] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_NOT_SUPPORTED};
  // The real library says "none" in both ways.
  if (!offers_algorithm(&problem.operation))
    return problem.operation.epilogue == CUBLASLT_EPILOGUE_BIAS ? CUBLAS_STATUS_NOT_SUPPORTED
                                                                : CUBLAS_STATUS_SUCCESS;
  Algorithm algorithm = {*(const Preference *)preference,
                         1U << __builtin_ctzll((uintptr_t)problem.operation.bias | BEST_BIAS_ALIGNMENT),
                         hash_problem(&problem)};
  algorithm.preference.workspace_bytes = MIN(algorithm.preference.workspace_bytes, WORKSPACE_BYTES);
  heuristicResultsArray[0] = (cublasLtMatmulHeuristicResult_t){
      .workspaceSize = algorithm.preference.workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
  memcpy(&heuristicResultsArray[0].algo, &algorithm, sizeof algorithm);
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

// ---- Products

typedef struct {
  Work work;
  Product product;
  Guarded workspace;
} Matmul;

static void run_matmul(const Work *work) {
  const Matmul *matmul = (const Matmul *)work;
  if (matmul->workspace.start)
    memset(matmul->workspace.start, POISON, MIN(matmul->workspace.bytes, WORKSPACE_BYTES));
  product_compute(&matmul->product);
  counts.library_products++;
}

static bool demand_floats(Call *call, Work *work, const void *start, int64_t count, uint32_t alignment,
                          const char *name) {
  return demand(call, (uintptr_t)start % MAX(alignment, sizeof(float)) == 0, INVALID,
                "%s is not aligned to the %u bytes that the algorithm was chosen for", name, alignment) &&
         demand_device_memory(call, work, start, count * sizeof(float), name);
}

static bool demand_operands(Call *call, Matmul *matmul, const Algorithm *algorithm) {
  const Product *product = &matmul->product;
  const float *starts[] = {product->a, product->b, product->c, product->d};
  for (int i = 0; i < OPERAND_COUNT; i++) {
    const Layout *layout = &product->problem.layouts[i];
    if (i != OPERAND_C || product->c || product->beta != 0)
      demand_floats(call, &matmul->work, starts[i],
                    (layout->batch - 1) * layout->batch_stride + matrix_floats(layout),
                    algorithm->preference.alignment[i], OPERAND_NAMES[i]);
  }
  const Operation *operation = &product->problem.operation;
  const Layout *result = &product->problem.layouts[OPERAND_D];
  if (operation->epilogue == CUBLASLT_EPILOGUE_BIAS)
    demand_floats(call, &matmul->work, operation->bias,
                  (result->batch - 1) * operation->bias_batch_stride + (int64_t)result->rows,
                  algorithm->bias_alignment, "the bias");
  return demand(call, product->d != product->a && product->d != product->b, INVALID, "D is also a factor") &&
         demand(call, result->batch == 1 || result->batch_stride >= (int64_t)result->rows, INVALID,
                "the matrices of D overlap");
}

static bool claim_workspace(cublasLtHandle_t handle, char *workspace, CUstream stream) {
  Claim claim = {find_allocation(workspace, 1), stream};
  const Claim *earlier = g_hash_table_lookup(handle->streams_by_workspace, workspace);
  if (earlier && earlier->allocation == claim.allocation)
    return earlier->stream == stream;
  claim.allocation = g_rc_box_acquire(claim.allocation);
  g_hash_table_insert(handle->streams_by_workspace, workspace, g_memdup2(&claim, sizeof claim));
  return true;
}

static bool demand_workspace(Call *call, Matmul *matmul, const Algorithm *algorithm, cublasLtHandle_t handle,
                             CUstream stream) {
  Guarded workspace = matmul->workspace;
  if (!demand(call, workspace.bytes >= algorithm->preference.workspace_bytes, UNSUPPORTED,
              "the workspace is smaller than the algorithm needs"))
    return false;
  return workspace.bytes == 0 ||
         (demand_floats(call, &matmul->work, workspace.start, (int64_t)(workspace.bytes / sizeof(float)),
                        WORKSPACE_ALIGNMENT, "the workspace") &&
          demand(call, claim_workspace(handle, workspace.start, stream), INVALID,
                 "another stream uses the same workspace"));
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc, const void *B,
                              cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C,
                              cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t *algo, void *workspace, size_t workspaceSizeInBytes,
                              cudaStream_t stream) {
  g_auto(Call) call = call_begin(__func__);
  g_autoptr(Work) work = work_create(sizeof(Matmul), run_matmul);
  Matmul *matmul = (Matmul *)work;
  Problem *problem = &matmul->product.problem;
  matmul->product =
      (Product){.a = A, .b = B, .c = C, .d = D, .alpha = *(const float *)alpha, .beta = *(const float *)beta};
  matmul->workspace = (Guarded){workspace, workspaceSizeInBytes};
  Algorithm algorithm = {0};
  if (algo)
    memcpy(&algorithm, algo, sizeof algorithm);
  if (demand_stream(&call, stream) &&
      take_problem(&call, problem, lightHandle, computeDesc, (const void *[]){Adesc, Bdesc, Cdesc, Ddesc}) &&
      demand(&call, algorithm.problem_hash == hash_problem(problem), UNSUPPORTED,
             "the algorithm is not one that the heuristic gave for this problem") &&
      demand_operands(&call, matmul, &algorithm) &&
      demand_workspace(&call, matmul, &algorithm, lightHandle, stream))
    stream_launch(stream, work);
  return library_status(call.status);
}
