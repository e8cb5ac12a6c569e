// Writes a stage's expressions as instructions, each once in a scope and in the outermost loop that it can
// be.
#pragma once

#include "compiler/ir/kernel.h"
#include "compiler/schedule/cost.h"

// The counters first .. end - 1 of a loop, which stand for `size` trips each from counter * stride + start.
typedef struct {
  int64_t first, end, size;
  int64_t stride, start;
} Run;

// A loop in blocks: those of full size, then any of another size. Each run has its own copy of the code.
typedef struct {
  int count;
  Run runs[2];
} Blocks;

typedef struct {
  const Schedule *schedule;
  const Stage *stage;
  Arena *arena;
  KernelIr kernel;
  Mapping mapping;
  const Dependence *dependences;

  Blocks blocks[MAX_LOOPS];
  Affine position[MAX_LOOPS]; // of each open loop, in terms of the counters
  int64_t size[MAX_LOOPS];    // of the current block of each open loop
  Mask open;                  // the loops whose position is known
  int finished_passes;
  Value (*values)[MAX_REPLICAS]; // of each expression in the current scope
} Emitter;

// Loops, the outermost first.
typedef struct {
  int count;
  int loops[MAX_LOOPS];
} Order;

void append_loops(Order *order, Mask which);

int64_t emit_block_count(const Emitter *emitter, int loop);

typedef void EmitBody(Emitter *emitter);

// Emits `body` inside the loops `order`, once for each combination of their runs.
void emit_loops(Emitter *emitter, const int *order, int count, EmitBody *body);

// For a loop that is not one of the stage's. The values of its body are forgotten at its end.
Value emit_loop(Emitter *emitter, LoopHead head);
void emit_end(Emitter *emitter, Value loop);

// The vectors in the current block of the vector loop, and the lanes that one of them uses.
int emit_replicas(const Emitter *emitter);
int emit_lanes(const Emitter *emitter, int replica);

Value emit(Emitter *emitter, Instruction instruction);
Value emit_apply(Emitter *emitter, ScalarOp op, Value a, Value b);
Address emit_address(Emitter *emitter, const Access *access, int replica);
Value emit_value(Emitter *emitter, ExprId id, int replica);

// Computes all that the open loops and the finished passes allow.
void emit_invariants(Emitter *emitter);

// The stores that follow the reductions.
enum { AFTER_ALL_PASSES = -1 };
void emit_stores(Emitter *emitter, int pass, int replica);
