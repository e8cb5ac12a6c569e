// From CUDA source to machine code, through NVIDIA's run-time compiler. It needs no GPU and no driver.
#pragma once

#include "compiler/ir/error.h"

typedef struct Nvrtc Nvrtc;

// Opens the library at NSM_NVRTC, or else the system's.
Nvrtc *nvrtc_create(GError **error);
void nvrtc_destroy(Nvrtc *nvrtc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nvrtc, nvrtc_destroy)

// 13000 for CUDA 13.0, as the driver counts.
int nvrtc_version(const Nvrtc *nvrtc);
// The version and all options, for the caller to free.
char *nvrtc_identity(const Nvrtc *nvrtc, int architecture);

// The cubin for an architecture such as 80, for sm_80. Unless `log` is NULL, it receives the warnings and
// each kernel's use of registers and local memory. Several threads may compile at once.
GBytes *nvrtc_compile(const Nvrtc *nvrtc, const char *source, int architecture, GString *log, GError **error);
