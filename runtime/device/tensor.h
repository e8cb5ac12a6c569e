// An engine's tensors, for the parts of the runtime that work on their memory.
#pragma once

#include "runtime/device/device.h"

typedef struct {
  Device *device;
  Shape shape;
  DeviceMemory memory;
  uint64_t written_at; // by the engine's clock
  int users;           // executables and channels
} Tensor;

// Makes the tensor if it is new, as engine_write does. It cannot be dropped until it is let go.
Tensor *engine_hold(Engine *engine, const char *name, Shape shape, GError **error);
void tensor_let_go(Tensor *tensor);

// So that the setup phases that read the tensor run again.
void engine_note_write(Engine *engine, Tensor *tensor);
