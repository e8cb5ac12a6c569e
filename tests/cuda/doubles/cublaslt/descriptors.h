// cuBLASLt's descriptors, for float32 in column order with the default or the bias epilogue. Like the real
// ones they check an attribute's size when it is set, and its value only when they are used.
#pragma once

#include "tests/cuda/doubles/driver/objects.h"

#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

typedef enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_D, OPERAND_COUNT } Operand;

typedef struct {
  uint32_t type;
  int32_t order, batch;
  uint64_t rows, columns;
  int64_t leading_dimension, batch_stride;
} Layout;

typedef struct {
  int32_t compute_type, scale_type, transpose_a, transpose_b;
  uint32_t epilogue;
  const float *bias;
  int64_t bias_batch_stride;
} Operation;

typedef struct {
  uint64_t workspace_bytes;
  uint32_t alignment[OPERAND_COUNT];
  uint32_t reduction_schemes;
} Preference;

extern const Kind LAYOUT, OPERATION, PREFERENCE;

cublasStatus_t library_status(CUresult status);
