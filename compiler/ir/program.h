// A compiled graph: kernels as source text, the order of their launches, and one arena's worth of memory.
// This is all that a device needs. runtime/device/program_cache.c follows every pointer in it.
#pragma once

#include "compiler/ir/graph.h"

typedef enum { DIALECT_C, DIALECT_CUDA } Dialect;

// What a product may round its operands to. Sums, and everything else, are float32.
typedef enum { PRECISION_F32, PRECISION_TF32, PRECISION_BF16 } Precision;

// What the scheduler and the printers know of a device.
typedef struct {
  Dialect dialect;
  int lanes;           // floats in a vector (4, 8 or 16), or the 32 threads of a warp
  int registers;       // vector registers that a tile may use
  int workers;         // threads, or the GPU's multiprocessors
  int64_t cache_bytes; // the last cache level that a thread has to itself, or a block's shared memory
  Precision precision; // DIALECT_C has no tf32
} Target;

// In C a kernel is `void NAME(const Word *arguments, int64_t first_task, int64_t end_task)`, where a Word
// is a union of `float *pointer` and `int64_t integer`. In CUDA it is `extern "C" __global__`, takes the
// arguments as parameters, and runs as a one-dimensional grid with one block for each task.
typedef struct {
  const char *name;     // made from a hash of the source, so equal kernels of any two programs share it
  const char *source;   // needs the program's prelude before it, and no other kernel
  int64_t shared_bytes; // of dynamic shared memory for each block
} Kernel;

enum { CUDA_BLOCK_THREADS = 256 };

typedef enum {
  ARGUMENT_VARIABLE,  // a pointer: the variable's first element + the displacement
  ARGUMENT_ARENA,     // a pointer: the arena's first element + the displacement
  ARGUMENT_INTEGER,   // the displacement itself
  ARGUMENT_CONTINUES, // whether a sum has begun: in an earlier part of the worker's, or an earlier band, if
                      // that stride is 1
} ArgumentKind;

// The displacement is offset + part * part_stride + worker * worker_stride + band * band_stride, in floats.
typedef struct {
  ArgumentKind kind;
  int variable; // an index into Program.variables
  int64_t offset, part_stride, worker_stride, band_stride;
} Argument;

// Element (i, j) of matrix n is at the launch's argument + offset + n * batch_stride + i * row_stride +
// j * column_stride. One of the last two strides is 1.
typedef struct {
  int argument;
  int64_t offset, batch_stride, row_stride, column_stride;
} Matrix;

// All that a launch does, if a library could do it instead: result = a b + bias, `batch` times.
typedef struct {
  int64_t batch, rows, columns, depth;
  Matrix a, b, result; // the result's column_stride is 1
  bool has_bias;
  Matrix bias; // one contiguous row, for all rows and matrices
} LibraryProduct;

typedef struct {
  int kernel, argument_count;
  const Argument *arguments;
  int64_t tasks;        // independent, and about equal in cost
  int64_t sweeps;       // on a CPU: the tasks cross the same field so many times, one sweep after another
  int64_t flops, bytes; // of all tasks and bands, for one part
  // In a partitioned phase, unless `bands` is 0: this and the next launches, `chained` in all, run so many
  // times in turn.
  int bands, chained;
  Origin origin;                 // of its weightiest stage
  VECTOR(Origin) origins;        // of all that was fused into it, each once; none in an outline
  VECTOR(int) stages;            // their numbers in the schedule
  const LibraryProduct *product; // NULL unless it is one, and large enough for a library to win
} Launch;

typedef enum {
  // No launch depends on another: any worker may run any range of any launch's tasks.
  PHASE_CONCURRENT,
  // Worker w runs the parts p = w, w + workers, ... in that order; a part is every launch, whole and in
  // order. Only DIALECT_C has such phases.
  PHASE_PARTITIONED,
} PhaseKind;

// A phase begins when the one before it has ended.
typedef struct {
  PhaseKind kind;
  const Launch *launches;
  int launch_count;
  int64_t parts; // 1 unless partitioned
} Phase;

typedef struct {
  const char *name;
  Role role;
  Shape shape;
  bool read, written;
  bool read_by_setup;
} ProgramVariable;

enum { BUFFER_ALIGNMENT = 256 }; // bytes; of the arena and of every variable

typedef struct {
  Arena *arena; // owns all of the below
  Target target;
  const char *prelude;
  VECTOR(Kernel) kernels;
  VECTOR(ProgramVariable) variables; // those that are read or written
  VECTOR(Phase) phases;
  // The leading phases that read only constants and the variables marked read_by_setup. Their results stay
  // in the arena, so they need to run again only after one of those variables has changed.
  int setup_phases;
  int64_t arena_floats;
} Program;

void program_destroy(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_destroy)

// Those of its origins, as in "backward+optimiser", for the caller to free.
char *launch_passes(const Launch *launch);

// Through all phases, the setup's included.
int program_launch_count(const Program *program);

// The work of one run, setup excluded.
typedef struct {
  int64_t launches; // each counted once, however many parts run it
  int64_t flops, bytes;
} ProgramCost;

ProgramCost program_cost(const Program *program);
void cost_add(ProgramCost *total, ProgramCost part, int64_t times);
