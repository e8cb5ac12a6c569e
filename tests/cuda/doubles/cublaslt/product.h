// The arithmetic of cublasLtMatmul: D = alpha op(A) op(B) + beta C + bias, for each matrix of a batch.
#pragma once

#include "tests/cuda/doubles/cublaslt/descriptors.h"

typedef struct {
  Operation operation;
  Layout layouts[OPERAND_COUNT];
} Problem;

typedef struct {
  int64_t rows, columns;
} Extent;

// After its transposition.
Extent operand_extent(const Problem *problem, Operand operand);

typedef struct {
  Problem problem;
  const float *a, *b, *c; // c is not read if beta is 0
  float *d;
  float alpha, beta;
} Product;

void product_compute(const Product *product);
