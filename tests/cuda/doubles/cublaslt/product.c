#include "tests/cuda/doubles/cublaslt/product.h"

#include "tests/cuda/doubles/formats.h"

static bool is_transposed(const Problem *problem, Operand operand) {
  return (operand == OPERAND_A && problem->operation.transpose_a != CUBLAS_OP_N) ||
         (operand == OPERAND_B && problem->operation.transpose_b != CUBLAS_OP_N);
}

Extent operand_extent(const Problem *problem, Operand operand) {
  int64_t rows = (int64_t)problem->layouts[operand].rows,
          columns = (int64_t)problem->layouts[operand].columns;
  return is_transposed(problem, operand) ? (Extent){columns, rows} : (Extent){rows, columns};
}

static int64_t place(const Problem *problem, Operand operand, int matrix, int64_t row, int64_t column) {
  const Layout *layout = &problem->layouts[operand];
  return matrix * layout->batch_stride + (is_transposed(problem, operand)
                                              ? row * layout->leading_dimension + column
                                              : column * layout->leading_dimension + row);
}

static float rounded(float value, int32_t compute_type) {
  return compute_type == CUBLAS_COMPUTE_32F_FAST_TF32   ? float_of_bits(nearest_tf32(value))
         : compute_type == CUBLAS_COMPUTE_32F_FAST_16BF ? float_of_bits(nearest_bf16(value))
                                                        : value;
}

// Dense, in column order and rounded as the compute type allows; for the caller to free.
static float *pack(const Problem *problem, Operand operand, const float *values, int matrix) {
  Extent extent = operand_extent(problem, operand);
  float *packed = g_new(float, extent.rows *extent.columns);
  for (int64_t column = 0; column < extent.columns; column++)
    for (int64_t row = 0; row < extent.rows; row++)
      packed[column * extent.rows + row] =
          rounded(values[place(problem, operand, matrix, row, column)], problem->operation.compute_type);
  return packed;
}

// Unchecked, since it touches only the packed copies and takes nearly all the time.
__attribute__((no_sanitize("address", "undefined"))) static void
multiply_column(float *restrict sums, const float *a, const float *column, Extent extent) {
  for (int64_t k = 0; k < extent.columns; k++)
    for (int64_t row = 0; row < extent.rows; row++)
      sums[row] += a[k * extent.rows + row] * column[k];
}

static void finish_column(const Product *product, int matrix, int64_t column, const float *sums) {
  const Problem *problem = &product->problem;
  const Operation *operation = &problem->operation;
  for (int64_t row = 0; row < (int64_t)problem->layouts[OPERAND_D].rows; row++) {
    float value = product->alpha * sums[row];
    if (product->beta != 0)
      value += product->beta * product->c[place(problem, OPERAND_C, matrix, row, column)];
    if (operation->epilogue == CUBLASLT_EPILOGUE_BIAS)
      value += operation->bias[matrix * operation->bias_batch_stride + row];
    product->d[place(problem, OPERAND_D, matrix, row, column)] = value;
  }
}

void product_compute(const Product *product) {
  const Problem *problem = &product->problem;
  Extent extent = operand_extent(problem, OPERAND_A);
  for (int matrix = 0; matrix < problem->layouts[OPERAND_D].batch; matrix++) {
    g_autofree float *a = pack(problem, OPERAND_A, product->a, matrix);
    g_autofree float *b = pack(problem, OPERAND_B, product->b, matrix);
    for (int64_t column = 0; column < (int64_t)problem->layouts[OPERAND_D].columns; column++) {
      g_autofree float *sums = g_new0(float, extent.rows);
      multiply_column(sums, a, b + column * extent.columns, extent);
      finish_column(product, matrix, column, sums);
    }
  }
}
