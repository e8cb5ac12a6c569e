// The host's processors as a device.
#pragma once

#include "runtime/device/device.h"

Target cpu_target(const EngineOptions *options);
Device *cpu_device_create(const EngineOptions *options, GError **error);
