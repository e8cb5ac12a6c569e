// Trajectories from a file, or from a series of files. Whatever cannot be read rightly is refused, by file,
// data set and index.
#pragma once

#include "runtime/data/dataset.h"

// `path` may be a folder, or have a `*`. The data set has a provenance. Whether values are missing is one of
// its facts, so even for DATA_HEADER it has its values if a field has a marker for them.
Dataset *dataset_read(const char *path, const Layout *layout, DataExtent extent, GError **error);

// Only the grid or the scattered points of a file, which need have no fields or times. The data set has one
// frame and one channel of zeros, and one trajectory for each set of points.
Dataset *dataset_read_points(const char *path, const Layout *layout, GError **error);

// Whether the first file's header can be read with the layout, and no labels speak against its axes.
bool file_has_layout(const char *path, const Layout *layout);
