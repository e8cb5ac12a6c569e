// What must hold of any graph on a GPU.
#pragma once

#include "runtime/engine.h"

// Rounding to n bits of fraction moves a number by at most 2^-(n + 1) of itself.
static const double ROUNDOFF[] = {[PRECISION_F32] = 0, [PRECISION_TF32] = 0x1p-11, [PRECISION_BF16] = 0x1p-8};

// Fails unless the graph agrees with the interpreter to `tolerance`, widened by what the precision rounds
// away; does so in any order; and draws no complaint from the doubles.
void assert_gpu_agrees(const Graph *graph, EngineOptions options, double tolerance);

// Fails unless forward, reversed and shuffled order give the same bits. On a real GPU the orders are its own,
// and the bits must still repeat.
void assert_order_is_immaterial(const Graph *graph, const EngineOptions *options);

// The GBytes of each variable, after a run on seeded values.
GPtrArray *variables_after_a_run(const Graph *graph, const EngineOptions *options);

// Two multiprocessors with the least shared memory that any supported GPU has, or else an sm_90 with 132.
// Their schedules differ.
typedef enum { GPU_SMALL, GPU_LARGE } GpuSize;
void pretend_size(GpuSize size);
