// A grid or scattered points from their coordinates alone, with no field to say what their axes are.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/hdf5_file.h"
#include "runtime/data/layout.h"

// As dataset_read_points, for the open file at `path`. Call it under hdf5_silence.
Dataset *bare_points_read(Hdf5Id file, const char *path, const Layout *layout, GError **error);
