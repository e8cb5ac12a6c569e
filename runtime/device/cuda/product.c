// cuBLASLt is column-major, and a row-major matrix is its transpose in that order. So result = a b is asked
// for as result' = b' a': the library's A is our b, and its bias runs along our columns.
#include "runtime/device/cuda/product.h"

enum { A, B, RESULT, MATRICES };

// NVIDIA's advice for Hopper, and more than older GPUs use. Only what an algorithm asks for is allocated.
static const uint64_t MOST_WORKSPACE_BYTES = 32 << 20;

// A matrix as the library sees it in memory.
typedef struct {
  CudaAddress address;
  int64_t rows, columns, leading, batch_stride;
  int32_t transposition; // that makes it the operand
} StoredMatrix;

struct Product {
  const Blas *blas;
  StoredMatrix matrices[MATRICES];
  BlasLayout *layouts[MATRICES];
  BlasOperation *operation;
  BlasChoice choice;
};

// ---- Describing

static CudaAddress address_of(Matrix matrix, const Word *arguments) {
  return arguments[matrix.argument].integer + matrix.offset * (int64_t)sizeof(float);
}

// The stride of an axis of size 1 means nothing, but the library still checks it.
static bool store_lines(StoredMatrix *stored, int64_t length, int64_t count, int64_t stride) {
  stored->rows = length;
  stored->columns = count;
  stored->leading = count == 1 ? length : stride;
  return stored->leading >= length && stored->batch_stride >= 0;
}

// False if the lines overlap or run backwards, which no layout can say.
static bool store_matrix(StoredMatrix *stored, Matrix matrix, Shape shape, const Word *arguments) {
  int64_t batch = shape.size[0], rows = shape.size[1], columns = shape.size[2];
  *stored = (StoredMatrix){.address = address_of(matrix, arguments),
                           .batch_stride = batch == 1 ? 0 : matrix.batch_stride,
                           .transposition = BLAS_AS_STORED};
  if (matrix.column_stride == 1 && store_lines(stored, columns, rows, matrix.row_stride))
    return true;
  stored->transposition = BLAS_TRANSPOSED;
  return matrix.row_stride == 1 && store_lines(stored, rows, columns, matrix.column_stride);
}

static bool store_matrices(StoredMatrix *stored, const LibraryProduct *wanted, const Word *arguments) {
  return store_matrix(&stored[A], wanted->b, SHAPE(wanted->batch, wanted->depth, wanted->columns),
                      arguments) &&
         store_matrix(&stored[B], wanted->a, SHAPE(wanted->batch, wanted->rows, wanted->depth), arguments) &&
         store_matrix(&stored[RESULT], wanted->result, SHAPE(wanted->batch, wanted->rows, wanted->columns),
                      arguments) &&
         stored[RESULT].transposition == BLAS_AS_STORED;
}

static bool create_layouts(Product *product, int32_t batch) {
  const Blas *blas = product->blas;
  for (int i = 0; i < MATRICES; i++) {
    const StoredMatrix *matrix = &product->matrices[i];
    BlasLayout **layout = &product->layouts[i];
    if (blas->cublasLtMatrixLayoutCreate(layout, BLAS_FLOAT, matrix->rows, matrix->columns,
                                         matrix->leading) ||
        blas->cublasLtMatrixLayoutSetAttribute(*layout, BLAS_LAYOUT_BATCH, &batch, sizeof batch) ||
        blas->cublasLtMatrixLayoutSetAttribute(*layout, BLAS_LAYOUT_BATCH_STRIDE, &matrix->batch_stride,
                                               sizeof(int64_t)))
      return false;
  }
  return true;
}

static bool set_operation(const Product *product, unsigned attribute, const void *value, size_t size) {
  return product->blas->cublasLtMatmulDescSetAttribute(product->operation, attribute, value, size) == 0;
}

static bool create_operation(Product *product, Precision precision) {
  static const unsigned COMPUTE_TYPES[] = {[PRECISION_F32] = BLAS_COMPUTE_F32,
                                           [PRECISION_TF32] = BLAS_COMPUTE_TF32,
                                           [PRECISION_BF16] = BLAS_COMPUTE_BF16};
  const StoredMatrix *matrices = product->matrices;
  return product->blas->cublasLtMatmulDescCreate(&product->operation, COMPUTE_TYPES[precision], BLAS_FLOAT) ==
             0 &&
         set_operation(product, BLAS_OPERATION_TRANSPOSE_A, &matrices[A].transposition, sizeof(int32_t)) &&
         set_operation(product, BLAS_OPERATION_TRANSPOSE_B, &matrices[B].transposition, sizeof(int32_t));
}

static bool add_bias(const Product *product, CudaAddress bias) {
  return set_operation(product, BLAS_OPERATION_EPILOGUE, &(uint32_t){BLAS_ADD_BIAS}, sizeof(uint32_t)) &&
         set_operation(product, BLAS_OPERATION_BIAS, &bias, sizeof bias);
}

// ---- Choosing an algorithm

// Of every column of every matrix in the batch. Untold, the heuristics assume 256 bytes.
static uint32_t alignment_of(const StoredMatrix *matrix) {
  uint64_t bits =
      matrix->address | (matrix->leading | matrix->batch_stride) * sizeof(float) | BUFFER_ALIGNMENT;
  return (uint32_t)(bits & -bits);
}

// A split sum may only be finished in the workspace: done in place, its order could vary from run to run.
static bool state_preferences(const Product *product, BlasPreference *preference) {
  const Blas *blas = product->blas;
  const struct {
    unsigned attribute;
    uint32_t value;
  } wishes[] = {{BLAS_PREFER_REDUCTIONS, BLAS_REDUCE_IN_WORKSPACE},
                {BLAS_PREFER_ALIGNMENT_A, alignment_of(&product->matrices[A])},
                {BLAS_PREFER_ALIGNMENT_B, alignment_of(&product->matrices[B])},
                {BLAS_PREFER_ALIGNMENT_C, alignment_of(&product->matrices[RESULT])},
                {BLAS_PREFER_ALIGNMENT_D, alignment_of(&product->matrices[RESULT])}};
  BlasStatus status = blas->cublasLtMatmulPreferenceSetAttribute(preference, BLAS_PREFER_WORKSPACE_BYTES,
                                                                 &MOST_WORKSPACE_BYTES, sizeof(uint64_t));
  for (size_t i = 0; status == 0 && i < G_N_ELEMENTS(wishes); i++)
    status = blas->cublasLtMatmulPreferenceSetAttribute(preference, wishes[i].attribute, &wishes[i].value,
                                                        sizeof(uint32_t));
  return status == 0;
}

// The heuristics' first choice. Choosing by timing would let results differ between runs.
static bool choose_algorithm(Product *product) {
  const Blas *blas = product->blas;
  BlasPreference *preference = NULL;
  if (blas->cublasLtMatmulPreferenceCreate(&preference) != 0)
    return false;
  BlasLayout **layouts = product->layouts;
  int found = 0;
  bool answered = state_preferences(product, preference) &&
                  blas->cublasLtMatmulAlgoGetHeuristic(blas->handle, product->operation, layouts[A],
                                                       layouts[B], layouts[RESULT], layouts[RESULT],
                                                       preference, 1, &product->choice, &found) == 0;
  blas->cublasLtMatmulPreferenceDestroy(preference);
  return answered && found > 0 && product->choice.status == 0;
}

// ---- Running

static BlasStatus multiply(const Product *product, CudaAddress result, CudaAddress workspace,
                           CudaStream *stream) {
  const float one = 1, zero = 0;
  BlasLayout *const *layouts = product->layouts;
  return product->blas->cublasLtMatmul(
      product->blas->handle, product->operation, &one, (void *)product->matrices[A].address, layouts[A],
      (void *)product->matrices[B].address, layouts[B], &zero, (void *)result, layouts[RESULT],
      (void *)result, layouts[RESULT], &product->choice.algorithm, (void *)workspace,
      product->choice.workspace_bytes, stream);
}

// The library loads a kernel at its first use, which is best not inside a graph's capture. The trial's result
// goes to memory of its own, since the true one may be a variable.
static bool try_once(const Gpu *gpu, const Product *product, int64_t batch) {
  const StoredMatrix *result = &product->matrices[RESULT];
  int64_t floats = (batch - 1) * result->batch_stride + result->columns * result->leading;
  size_t workspace_bytes =
      divide_up((int64_t)product->choice.workspace_bytes, BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT;
  CudaAddress scratch = 0;
  if (gpu->driver.cuMemAlloc_v2(&scratch, workspace_bytes + floats * sizeof(float)) != 0)
    return false;
  bool ran =
      multiply(product, scratch + workspace_bytes, scratch, gpu->streams[0]) == 0 && gpu_wait(gpu, NULL);
  gpu->driver.cuMemFree_v2(scratch);
  return ran;
}

Product *product_create(const Gpu *gpu, const LibraryProduct *wanted, const Word *arguments,
                        Precision precision) {
  if (!gpu->blas)
    return NULL;
  g_autoptr(Product) product = g_new(Product, 1);
  *product = (Product){.blas = gpu->blas};
  bool usable = store_matrices(product->matrices, wanted, arguments) &&
                create_layouts(product, (int32_t)wanted->batch) && create_operation(product, precision) &&
                (!wanted->has_bias || add_bias(product, address_of(wanted->bias, arguments))) &&
                choose_algorithm(product) && try_once(gpu, product, wanted->batch);
  return usable ? g_steal_pointer(&product) : NULL;
}

void product_destroy(Product *product) {
  if (product->operation)
    product->blas->cublasLtMatmulDescDestroy(product->operation);
  for (int i = 0; i < MATRICES; i++)
    if (product->layouts[i])
      product->blas->cublasLtMatrixLayoutDestroy(product->layouts[i]);
  g_free(product);
}

size_t product_workspace_bytes(const Product *product) {
  return product->choice.workspace_bytes;
}

bool product_start(const Product *product, CudaAddress workspace, CudaStream *stream, GError **error) {
  BlasStatus status = multiply(product, product->matrices[RESULT].address, workspace, stream);
  return status == 0 ||
         fail_with(error, "cuBLASLt cannot multiply: %s", product->blas->cublasLtGetStatusString(status));
}
