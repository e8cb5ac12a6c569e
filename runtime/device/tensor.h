// An engine's tensors, for the parts of the runtime that work on their memory.
#pragma once

#include "runtime/device/device.h"

typedef struct {
  Device *device;
  Shape shape;
  DeviceMemory memory;
  uint64_t written_at; // by the engine's clock
  int users;           // executables and channels
  bool is_view;        // of another tensor's memory
} Tensor;

struct Engine {
  EngineOptions options;
  Device *device;
  CompileOptions compile_options;
  GTree *tensors; // by name
  uint64_t clock; // counts writes and runs
};

// Makes the tensor if it is new, as engine_write does. It cannot be dropped until it is let go.
Tensor *engine_hold(Engine *engine, const char *name, Shape shape, GError **error);
// Makes a new tensor in the memory of another, from that float on. They must be dropped together.
void engine_add_view(Engine *engine, const char *name, Shape shape, const Tensor *host, int64_t offset);
void tensor_let_go(Tensor *tensor);

// So that the setup phases that read the tensor run again.
void engine_note_write(Engine *engine, Tensor *tensor);
