// From a graph to a program.
#pragma once

#include "compiler/ir/program.h"

typedef enum {
  SWITCH_OFF_INLINING = 1 << 0,     // every operation stores its result
  SWITCH_OFF_MERGING = 1 << 1,      // no loop nest takes in its neighbour
  SWITCH_OFF_PARTITIONING = 1 << 2, // every kernel runs over the whole batch
  SWITCH_OFF_CHAINING = 1 << 3,     // every loop nest runs whole, and on a GPU as a launch of its own
  SWITCH_OFF_REGROUPING = 1 << 4,   // products are multiplied in the order in which they were written
  SWITCH_OFF_WINOGRAD = 1 << 5,     // a convolution does all its multiplications
  SWITCH_OFF_RECOMPUTING = 1 << 6,  // activations are kept for the backward pass, as without chaining
  SWITCH_OFF_FUSION =
      SWITCH_OFF_INLINING | SWITCH_OFF_MERGING | SWITCH_OFF_PARTITIONING | SWITCH_OFF_CHAINING,
} SwitchOff;

typedef struct {
  Target target;
  SwitchOff switched_off;
} CompileOptions;

// Never fails: every graph has a program. The program does not refer to the graph.
Program *compile(const Graph *graph, const CompileOptions *options);

// The same launches, work and memory, sooner: it may lack the kernels, and cannot be run.
Program *compile_outline(const Graph *graph, const CompileOptions *options);

// The graph that `compile` schedules.
Graph *compile_simplified(const Graph *graph, const CompileOptions *options);

// Its loop nests and memory plan, which live in the arena and refer to that graph.
typedef struct Schedule Schedule;
Schedule *compile_schedule(const Graph *simplified, const CompileOptions *options, Arena *arena);

// The graph that assigns each parameter of `graph` its initial value.
Graph *compile_initializer(const Graph *graph);

// The graph that assigns the variables of one of its loops. `compile` itself leaves the loops out.
typedef enum { LOOP_START, LOOP_TRIP } LoopPart;
Graph *compile_loop_part(const Graph *graph, const Repetition *loop, LoopPart part);

typedef enum {
  DUMP_GRAPH,      // as given
  DUMP_SIMPLIFIED, // after simplification
  DUMP_SCHEDULE,   // the fused loop nests, by phase
  DUMP_MEMORY,     // each buffer's place and lifetime
  DUMP_KERNELS,    // kernel IR
  DUMP_SOURCE,     // one file of C or CUDA
} DumpStage;

typedef enum { FORMAT_TEXT, FORMAT_DOT, FORMAT_JSON } DumpFormat;

// Appends one stage of the compilation to `out`. Fails if that stage has no such format.
bool compile_dump(const Graph *graph, const CompileOptions *options, DumpStage stage, DumpFormat format,
                  GString *out, GError **error);
