// Operations on single numbers, shared by the graph, the loop nests and the kernel IR.
// Their meaning and derivatives are in ops/pointwise.c.
#pragma once

// X(constant, name, operands, cost in vector instructions). Comparisons give 0 or 1. The last two are
// the CPU's alone: two bfloat16 numbers in the bits of a float, and the dot product of two such pairs.
#define SCALAR_OPS(X)                                                                                        \
  X(NEG, neg, 1, 1)                                                                                          \
  X(ABS, abs, 1, 1)                                                                                          \
  X(FLOOR, floor, 1, 1)                                                                                      \
  X(SQRT, sqrt, 1, 10)                                                                                       \
  X(EXP, exp, 1, 14)                                                                                         \
  X(LOG, log, 1, 20)                                                                                         \
  X(SIN, sin, 1, 20)                                                                                         \
  X(COS, cos, 1, 20)                                                                                         \
  X(TANH, tanh, 1, 20)                                                                                       \
  X(ERF, erf, 1, 20)                                                                                         \
  X(SIGMOID, sigmoid, 1, 22)                                                                                 \
  X(STOP_GRADIENT, stop_gradient, 1, 0)                                                                      \
  X(ADD, add, 2, 1)                                                                                          \
  X(SUB, sub, 2, 1)                                                                                          \
  X(MUL, mul, 2, 1)                                                                                          \
  X(DIV, div, 2, 8)                                                                                          \
  X(POW, pow, 2, 40)                                                                                         \
  X(MAX, max, 2, 1)                                                                                          \
  X(MIN, min, 2, 1)                                                                                          \
  X(LESS, less, 2, 2)                                                                                        \
  X(LESS_EQUAL, less_equal, 2, 2)                                                                            \
  X(EQUAL, equal, 2, 2)                                                                                      \
  X(SELECT, select, 3, 2)                                                                                    \
  X(PAIR, pair, 2, 7)                                                                                        \
  X(DOT, dot, 2, 1)

#define SCALAR_CONSTANT(constant, name, operands, cost) SCALAR_##constant,
typedef enum { SCALAR_OPS(SCALAR_CONSTANT) } ScalarOp;
#undef SCALAR_CONSTANT

enum { SCALAR_OP_COUNT = SCALAR_DOT + 1, REAL_OP_COUNT = SCALAR_PAIR, MAX_SCALAR_OPERANDS = 3 };

typedef struct {
  const char *name;
  int operand_count;
  int cost;
} ScalarInfo;

extern const ScalarInfo SCALAR_INFO[SCALAR_OP_COUNT];

typedef enum { COMBINE_SUM, COMBINE_MAX } Combiner;

typedef struct {
  const char *name;
  ScalarOp op;
  double identity;
} CombinerInfo;

extern const CombinerInfo COMBINER_INFO[];
