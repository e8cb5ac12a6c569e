// Compiling kernels in batches. Starting a compiler costs as much as several kernels, so they are dealt into
// a few shards of similar size, which are compiled in parallel.
#pragma once

#include "compiler/ir/error.h"
#include "compiler/ir/program.h"

typedef struct {
  GArray *kernels; // of int: indices into Program.kernels
  GString *source; // the prelude, then those kernels
  GBytes *binary;
  GError *error;
} Shard;

typedef struct {
  int jobs; // compilations at a time
  // Called from several threads at once.
  GBytes *(*compile)(void *compiler, const char *source, GError **error);
  void *compiler;
  // Called from the caller's thread, as each shard is finished.
  bool (*accept)(void *receiver, const Shard *shard, GError **error);
  void *receiver;
} ShardWork;

// Compiles the program's kernels whose indices are in `kernels`. Stops at the first failure.
bool compile_in_shards(const Program *program, const GArray *kernels, const ShardWork *work, GError **error);
