// HDF5 files whose failures become errors, not stacks printed on standard error.
#pragma once

#include "compiler/ir/error.h"

#include <hdf5.h>

// Any identifier, for g_auto to release.
typedef hid_t Hdf5Id;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Hdf5Id, H5Idec_ref, H5I_INVALID_HID)

// HDF5 prints nothing from hdf5_silence until the result is cleared, which gives an application that also
// uses HDF5 its own handler back.
typedef struct {
  H5E_auto2_t handler;
  void *context;
} Hdf5Silence;

Hdf5Silence hdf5_silence(void);
void hdf5_silence_clear(Hdf5Silence *silence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hdf5Silence, hdf5_silence_clear)

// As fail_with, and adds the cause that HDF5 gives for the failure of its latest call.
bool hdf5_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

// For reading. The message does not name the file.
Hdf5Id hdf5_open(const char *path, GError **error);

bool hdf5_has(Hdf5Id file, const char *name);
