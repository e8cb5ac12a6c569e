#include "compiler/ir/scalar.h"

#include <math.h>

#define SCALAR_ENTRY(constant, name, operands, cost) {#name, operands, cost},
const ScalarInfo SCALAR_INFO[SCALAR_OP_COUNT] = {SCALAR_OPS(SCALAR_ENTRY)};

const CombinerInfo COMBINER_INFO[] = {
    [COMBINE_SUM] = {"sum", SCALAR_ADD, 0},
    [COMBINE_MAX] = {"max", SCALAR_MAX, -INFINITY},
};
