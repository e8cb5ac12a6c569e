// A design as C and weights that need only a C compiler and its library.
#pragma once

#include "runtime/embedding/design.h"

enum { EXPORTED_FILES = 6 };

extern const char *const EXPORTED_NAMES[EXPORTED_FILES];

// Gives the contents of those files, for the caller to free. The design is for one thread of a CPU.
void export_design(const Design *design, GString *files[EXPORTED_FILES]);
