// One page that shows a graph block by block, its fused kernels and its memory plan.
#pragma once

#include "compiler/frontend/module.h"

typedef struct {
  const char *title;  // any bytes
  const char *target; // the device and the precision, for people to read
  DumpStage stage;    // the view that the page opens with; DUMP_SIMPLIFIED also chooses the operations
} ViewerOptions;

// The HTML, for the caller to free. `graph` is the latest that the module has built. Fails without Graphviz.
GString *viewer_page(const Module *module, const Graph *graph, const CompileOptions *compilation,
                     ViewerOptions options, GError **error);
