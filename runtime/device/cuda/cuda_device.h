// An NVIDIA GPU as a device. Copies and launches go in order on one stream.
#pragma once

#include "runtime/device/device.h"

// Suits every GPU from sm_80 on.
extern const Target CUDA_TARGET;

// That of the GPU, if there is a usable one, and else CUDA_TARGET; in the options' precision.
Target cuda_target(const EngineOptions *options);

Device *cuda_device_create(const EngineOptions *options, GError **error);

// Whether there is a driver and it has a GPU, usable or not.
bool cuda_gpu_present(void);
