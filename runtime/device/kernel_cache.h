// From a program's kernels to functions that can be called, compiling only those that no earlier run has.
#pragma once

#include "runtime/engine.h"

// How one kind of device compiles source into modules and loads them.
typedef struct {
  // All that decides the code besides the source: the compiler, its version and flags, and the processor.
  char *(*identify)(void *context, GError **error);
  // Called from several threads at once.
  GBytes *(*compile)(void *context, const char *source, GError **error);
  // The file at `path` holds `binary`.
  void *(*open)(void *context, const char *path, GBytes *binary, GError **error);
  // NULL if the module has no such kernel.
  void *(*find)(void *context, void *module, const char *name);
  void (*close)(void *context, void *module);
} Toolchain;

typedef struct KernelCache KernelCache;

// Touches neither the disk nor the compiler until the first load. Reports to options->on_compile.
KernelCache *kernel_cache_create(const Toolchain *toolchain, void *context, const EngineOptions *options);
// Closes the modules, and so ends the life of every function that was loaded.
void kernel_cache_destroy(KernelCache *cache);

// Sets functions[i] to the program's kernel i.
bool kernel_cache_load(KernelCache *cache, const Program *program, void **functions, GError **error);
