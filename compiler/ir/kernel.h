// The kernel IR, which both targets print. Its values are vectors: a SIMD register on the CPU, one float in
// each thread of a warp on the GPU. Its unit of heavy work is a tile of such vectors.
#pragma once

#include "compiler/ir/affine.h"
#include "compiler/ir/program.h"
#include "compiler/ir/scalar.h"

typedef int32_t Value; // the number of the instruction that defines it
enum { NO_VALUE = -1, NO_ARGUMENT = -1 };

// Lane l is at argument + offset + l * lane_stride; the offset is affine in the counters.
typedef struct {
  int argument;
  Affine offset;
  int64_t lane_stride;
  int lanes; // that are in use, from the first
  // If row_count is not 0, the instruction's last operand, clamped, times row_stride is added.
  int64_t row_count, row_stride;
} Address;

// The sum over some counters of rows x columns, in registers: element (r, v) multiplies the scalar at
// row + r * row_stride by the vector at column + v * the target's lanes.
typedef struct {
  int rows, vectors;
  Address row, column; // column.lanes is that of the last vector
  int64_t row_stride;
  Loops sum; // its reduced loops are the counters, outermost first
} TileProduct;

typedef enum {
  OPCODE_LOOP, // counter runs from `begin` to `end`; for a counter of the task, this only selects
  OPCODE_END,  // of the innermost open loop
  OPCODE_CONSTANT,
  OPCODE_LOAD,
  OPCODE_RAMP,   // the address itself, as floats
  OPCODE_RANDOM, // seed, step; the address is the counter
  OPCODE_APPLY,
  OPCODE_KEEP,        // the first address.lanes lanes of its operand, and `constant` in the others
  OPCODE_ACCUMULATOR, // a value that starts as `constant` and can change
  OPCODE_ACCUMULATE,  // accumulator = op(accumulator, value)
  OPCODE_FOLD,        // `combiner` of all lanes, in every lane
  OPCODE_CONTINUE,    // its first operand, plus what is at the address unless the `flag` argument is 0
  OPCODE_STORE,
  OPCODE_TILE_PRODUCT,
  OPCODE_TILE_VECTOR, // of its operand, a tile: `vector` of the row that address.offset gives
} Opcode;

typedef struct {
  Opcode opcode;
  int operand_count;
  Value operands[MAX_SCALAR_OPERANDS];
  union {
    ScalarOp op;
    Combiner combiner;
    double constant;
    int vector, flag;
    struct {
      int counter;
      int64_t begin, end;
    } loop;
    const TileProduct *product;
  };
  Address address;
} Instruction;

typedef struct {
  int counter;
  int64_t extent;
} TaskDigit;

typedef struct {
  Argument binding;
  bool written;
} KernelArgument;

typedef struct {
  VECTOR(KernelArgument) arguments;
  VECTOR(TaskDigit) digits; // a task's number in mixed radix, most significant first
  VECTOR(Instruction) instructions;
} KernelIr;

int64_t kernel_task_count(const KernelIr *kernel);
bool kernel_is_task_counter(const KernelIr *kernel, int counter);

// Asserts that loops nest, and that values and counters are used only where they are defined.
void kernel_verify(const KernelIr *kernel);
