// The functions that a CUDA kernel calls. Each is named after its text and guarded, so that it is compiled
// once however many kernels of a file have it.
#pragma once

#include "compiler/ir/program.h"

typedef struct {
  GString *out;
  GHashTable *names; // a set, which owns them
  Precision precision;
} Definitions;

// Prints the text as the inside of a namespace, unless it is there already, and gives the namespace's name.
const char *define_once(Definitions *definitions, const char *kind, const GString *text);
