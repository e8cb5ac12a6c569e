// Scheduling a large training step takes longer than all else before its first run, so its program is kept in
// the cache folder beside its kernels.
#pragma once

#include "compiler/compile.h"

// What `compile` gives. A cache that cannot be used only makes it slower.
Program *compile_cached(const Graph *graph, const CompileOptions *options);
