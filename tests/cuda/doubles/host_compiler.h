// Compiles CUDA text for the emulator, with the compiler that built the doubles.
#pragma once

#include <glib.h>

// A shared object, or NULL. Either way the compiler's messages are added to `log`.
GBytes *host_compile(const char *text, int architecture, GString *log);

// A hash of all but the text and the architecture that the result depends on, for the caller to free.
char *host_compiler_hash(void);
