// What the engine needs of a device: memory, and a way to load and run programs.
#pragma once

#include "runtime/engine.h"

// An argument of a kernel, as cpu.h declares it. An address in a GPU's memory is held as an integer.
typedef union {
  float *pointer;
  int64_t integer;
} Word;

typedef struct {
  Word address;
  int64_t floats;
} DeviceMemory;

// Where a program's memory is.
typedef struct {
  Word arena;
  const Word *variables; // in the order of Program.variables
} Bindings;

Word argument_value(const Argument *argument, const Bindings *bindings, int64_t part, int workers,
                    int worker);

typedef struct Device Device;

// A program whose kernels are ready to run on a device. It refers to the program and to the bound memory.
typedef void LoadedProgram;

typedef struct {
  // Zeroed, and aligned to BUFFER_ALIGNMENT.
  bool (*allocate)(Device *device, int64_t floats, DeviceMemory *memory, GError **error);
  void (*release)(Device *device, DeviceMemory memory);
  // Both copy the whole of the memory, after the work under way.
  bool (*write)(Device *device, DeviceMemory memory, const float *values, GError **error);
  bool (*read)(Device *device, DeviceMemory memory, float *values, GError **error);

  LoadedProgram *(*load)(Device *device, const Program *program, const Bindings *bindings, GError **error);
  void (*unload)(Device *device, LoadedProgram *loaded);
  // Runs the phases from `first_phase` on. `seconds` is NULL, or as for executable_profile.
  bool (*run)(Device *device, LoadedProgram *loaded, int first_phase, double *seconds, GError **error);

  void (*destroy)(Device *device);
} DeviceMethods;

// The first member of each kind of device.
struct Device {
  const DeviceMethods *methods;
  Target target;
  char *description; // owned
};

// Fails with "not enough memory on `where`: ...", in units that people read.
bool fail_for_memory(GError **error, const char *where, int64_t floats, uint64_t free_bytes);
