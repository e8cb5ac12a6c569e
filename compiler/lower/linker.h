// Builds a program: each distinct kernel once, each variable once, and the launches that bind the two.
#pragma once

#include "compiler/lower/lower.h"

typedef struct {
  const Schedule *schedule;
  Program *program;
  Arena *scratch;
  GHashTable *kernel_numbers; // by their text before it has a name
  int *variable_numbers;      // in the program, for each of the graph's
  VECTOR(Launch) launches;    // of the phase at hand
} Linker;

// Adds a stage's work to a launch, and makes known the variables that it uses.
void link_stage(Linker *linker, const Stage *stage, Launch *launch);

// Completes a launch whose stages have been linked, and appends it.
void link_launch(Linker *linker, Launch launch, const GString *text, int64_t shared_floats,
                 const Argument *arguments);

// The launches of a GPU's phase, whose stages are first .. end - 1.
void link_grids(Linker *linker, int first, int end, SwitchOff switched_off);
