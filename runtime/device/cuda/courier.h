// Copies between the host and a GPU for which neither waits, through pinned memory that an event guards.
#pragma once

#include "runtime/device/cuda/gpu.h"
#include "runtime/device/device.h"

// Its context is a Gpu.
extern const Courier CUDA_COURIER;
