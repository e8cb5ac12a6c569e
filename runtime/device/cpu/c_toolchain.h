// Kernels as shared libraries, built by the system's C compiler: the program NSM_CC, or else cc.
#pragma once

#include "runtime/device/kernel_cache.h"

// Its context is unused.
extern const Toolchain C_TOOLCHAIN;
