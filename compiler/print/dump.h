// The intermediate representations, for people and tools to read.
#pragma once

#include "compiler/compile.h"
#include "compiler/ir/kernel.h"
#include "compiler/ir/stage.h"
#include "compiler/print/dump_origin.h"

#include <jansson.h>

// The live nodes.
void dump_graph(GString *out, const Graph *graph, DumpFormat format);
void dump_schedule(GString *out, const Schedule *schedule, DumpFormat format);
// Text or JSON.
void dump_memory(GString *out, const Schedule *schedule, DumpFormat format);
void dump_kernel(GString *out, const KernelIr *kernel);

// Appends the document and releases it.
void dump_json(GString *out, json_t *document);
// A quoted Graphviz label whose lines are set flush left.
void dump_dot_label(GString *out, const char *text);
