// An NVIDIA GPU as a device. Copies and launches go in order on one stream.
#pragma once

#include "runtime/device/device.h"

extern const Target CUDA_TARGET;

Device *cuda_device_create(const EngineOptions *options, GError **error);

// Whether there is a driver and it has a GPU, usable or not.
bool cuda_gpu_present(void);
