// What must hold of any graph on a GPU.
#pragma once

#include "runtime/engine.h"

// Fails unless the graph agrees with the interpreter to `tolerance`, widened by what the precision rounds
// away; gives the same bits in forward, reversed and shuffled order; and draws no complaint from the doubles.
// On a real GPU the orders are its own, and the bits must still repeat.
void assert_gpu_agrees(const Graph *graph, EngineOptions options, double tolerance);

// Two multiprocessors with the least shared memory that any supported GPU has, or else an sm_90 with 132.
// Their schedules differ.
typedef enum { GPU_SMALL, GPU_LARGE } GpuSize;
void pretend_size(GpuSize size);
