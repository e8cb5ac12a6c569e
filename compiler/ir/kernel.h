// The kernel IR, which both targets print. Its values are vectors: a SIMD register on the CPU, four floats in
// each of some neighbouring threads on a GPU. Its unit of heavy work is a tile of such vectors.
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

// A sum of products over some counters. Element (r, c) multiplies the row operand at
// r / inner_rows * row_stride + r % inner_rows * inner_row_stride by the column operand at c * its lane
// stride. On the CPU the tile is registers; on a GPU a whole block computes it, into shared memory.
typedef struct {
  int rows, columns;
  Address row, column;
  int inner_rows;
  int64_t row_stride, inner_row_stride;
  Address ahead; // each step asks the cache for these lanes, if any
  bool paired;   // its operands are SCALAR_PAIRs
  Loops sum;     // its reduced loops are the counters, outermost first
} TileProduct;

// Who runs the trips of a loop. On the CPU one thread runs them all.
typedef enum {
  TRIPS_SERIAL,
  TRIPS_AMONG_MEMBERS, // of a task's team
  TRIPS_AMONG_VECTORS, // all those that a block has threads for
} Sharing;

typedef struct {
  int counter;
  int64_t begin, end;
  Sharing sharing;
  // Unless it is NO_LOOP, a second counter that runs from 0 to inner_extent within each trip of the first.
  int inner_counter;
  int64_t inner_extent;
} LoopHead;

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
  OPCODE_FOLD_TEAM,   // `combiner` of all members, lane by lane, in every member
  OPCODE_SYNC_TEAM,   // no thread of the task goes on until all have come
  OPCODE_CONTINUE,    // what is at the address, or `constant` if the `flag` argument is 0
  OPCODE_STORE,
  OPCODE_PREFETCH, // only a hint, so its address may lie outside the buffer
  OPCODE_TILE_PRODUCT,
  OPCODE_TILE_LOAD,   // `rows` vectors, each one float on from the last, that are loaded by transposing
  OPCODE_TILE_VECTOR, // of its operand, a tile: number `vector` of the row that address.offset gives
} Opcode;

typedef struct {
  Opcode opcode;
  int operand_count;
  Value operands[MAX_SCALAR_OPERANDS];
  union {
    ScalarOp op;
    Combiner combiner;
    double constant;
    int vector, rows;
    LoopHead loop;
    bool leader_only; // of a store: the first member does it for the team
    const TileProduct *product;
  };
  Address address;
  int flag;
} Instruction;

typedef struct {
  int counter;
  int64_t extent;
} TaskDigit;

typedef struct {
  Argument binding;
  int64_t block_stride[MAX_DIGITS]; // for each digit of a chain's part
  bool on_chip;                     // binding.offset is into shared memory
  bool written;
} KernelArgument;

// One loop nest. On the CPU it is a whole kernel.
typedef struct {
  int lanes;
  VECTOR(KernelArgument) arguments;
  VECTOR(TaskDigit) digits; // a task's number in mixed radix, most significant first
  VECTOR(Instruction) instructions;

  // On a GPU: teams of `members` vectors, or whole blocks, take turns at the tasks.
  int members, task_threads;
  int64_t blocks; // that share the tasks; 1 in a chain
  int64_t scratch_floats;
} KernelIr;

typedef struct {
  KernelIr nest;
  const int *parameters; // the kernel's parameter for each argument that is not on chip
} NestCall;

// Blocks that run the same nests: the parts of a chain, or the blocks of one nest.
typedef struct {
  Digits parts;
  int turn_digit; // as in Chain
  int64_t blocks;
  VECTOR(NestCall) calls;
} BlockRange;

// A GPU's kernel: independent ranges of blocks, side by side in one grid.
typedef struct {
  VECTOR(Argument) parameters;
  VECTOR(BlockRange) ranges;
} GridKernel;

bool argument_is_pointer(const Argument *argument);

int64_t kernel_task_count(const KernelIr *kernel);
// The extent of a counter that is a digit of the task; else 0.
int64_t kernel_task_extent(const KernelIr *kernel, int counter);

// Asserts that loops nest, and that values and counters are used only where they are defined.
void kernel_verify(const KernelIr *kernel);
