// What both fuzz targets do with their input: put it in a file, and take the module in it as far as it goes.
#pragma once

#include "compiler/frontend/module.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// The path of a file in memory that holds the bytes, until the next call.
const char *file_holding(const uint8_t *bytes, size_t size);

// Builds every graph of the module and compiles the small ones, for a target that `choice` picks. `facts`
// counts only if the module declares data. `inspect` is NULL, or is shown each graph.
typedef void Inspector(const Graph *graph, const void *context);
void exercise_module(Module *module, DataFacts facts, size_t choice, Inspector *inspect, const void *context);
