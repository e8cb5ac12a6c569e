// A grid or scattered points from their coordinates alone, with no field to say what their axes are.
#pragma once

#include "runtime/data/containers/container.h"
#include "runtime/data/dataset.h"
#include "runtime/data/layout.h"

// As dataset_read_points, for the open file at `path`.
Dataset *bare_points_read(const Container *file, const char *path, const Layout *layout, GError **error);
