// Trajectories from an HDF5 file. Whatever cannot be read rightly is refused, by file, data set and index.
#pragma once

#include "runtime/data/dataset.h"
#include "runtime/data/layout.h"

Dataset *dataset_read(const char *path, const Layout *layout, DataExtent extent, GError **error);

// Only the grid or the scattered points of a file, which need have no fields or times. The data set has one
// frame and one channel of zeros, and one trajectory for each set of points.
Dataset *dataset_read_points(const char *path, const Layout *layout, GError **error);

// Whether the file's header can be read with the layout, and no labels speak against its axes.
bool file_has_layout(const char *path, const Layout *layout);
