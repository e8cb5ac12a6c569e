// An NVIDIA GPU as a device. Copies and runs take place in the order in which they were asked for.
#pragma once

#include "runtime/device/cuda/gpu.h"
#include "runtime/device/device.h"

// Suits every GPU from sm_80 on.
extern const Target CUDA_TARGET;

// That of the GPU, if there is a usable one, and else CUDA_TARGET; in the options' precision.
Target cuda_target(const EngineOptions *options);

Device *cuda_device_create(const EngineOptions *options, GError **error);
const Gpu *gpu_of(const Device *device);

// False if there is no driver, or it has no GPU. One that is too old or broken counts as present.
bool cuda_gpu_present(void);

// Both take their turn among the device's runs. The memory may be any of the GPU's, a caller's own too.
bool cuda_clear(Device *device, DeviceMemory memory, GError **error);
bool cuda_copy(Device *device, DeviceMemory to, Word from, GError **error);
