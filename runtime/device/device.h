// What the engine needs of a device: memory, and a way to load and run programs.
#pragma once

#include "runtime/channel.h"

// An argument of a kernel, as cpu.h declares it. An address in a GPU's memory is held as an integer.
typedef union {
  float *pointer;
  int64_t integer;
} Word;

typedef struct {
  Word address;
  int64_t floats;
} DeviceMemory;

// The caller keeps it aligned, if kernels are to use it.
static inline DeviceMemory memory_within(DeviceMemory memory, int64_t offset, int64_t floats) {
  return (DeviceMemory){.address.integer = memory.address.integer + offset * (int64_t)sizeof(float), floats};
}

// Where a program's memory is.
typedef struct {
  Word arena;
  const Word *variables; // in the order of Program.variables
} Bindings;

// Which of its runs a launch is at. A worker's first part has the worker's number.
typedef struct {
  int64_t part;
  int worker, band;
} Turn;

Word argument_value(const Argument *argument, const Bindings *bindings, Turn turn);

typedef struct Device Device;

// A program whose kernels are ready to run on a device. It refers to the program and to the bound memory.
typedef void LoadedProgram;

typedef struct {
  int64_t (*free_bytes)(const Device *device);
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
  // For the work under way.
  bool (*wait)(Device *device, GError **error);

  // The hardware and the software that drives it, for the caller to free.
  char *(*identify)(const Device *device);
  void (*destroy)(Device *device);
} DeviceMethods;

// A buffer on the host for the whole of some device memory.
typedef struct {
  float *values;
} Parcel;

// Copies that take their turn among the device's runs while the host goes on. From the start of one until
// `await` returns, the parcel's values are the device's.
typedef struct {
  Parcel *(*create)(void *context, DeviceMemory memory, Direction direction, GError **error);
  void (*destroy)(Parcel *parcel);
  bool (*send)(Parcel *parcel, GError **error);
  bool (*fetch)(Parcel *parcel, GError **error);
  bool (*await)(Parcel *parcel, GError **error);
} Courier;

// The first member of each kind of device.
struct Device {
  const DeviceMethods *methods;
  const Courier *courier; // NULL if the device's memory is the host's
  void *courier_context;
  Target target;
  const char *place; // for messages: "the GPU"
  char *description; // owned
};

// Fails with ENGINE_ERROR_MEMORY, "not enough memory on `place`: ...", in units that people read.
bool fail_for_memory(GError **error, const char *place, int64_t bytes, int64_t free_bytes);
