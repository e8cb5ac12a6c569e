// Attributes and dimension scales. HDF5's own H5DS functions trust their types and lengths, and these do not.
#pragma once

#include "runtime/data/containers/container.h"
#include "runtime/data/hdf5_file.h"

// `owner` is a path from `place`. Booleans count as numbers.
Attribute hdf5_attribute(Hdf5Id place, const char *owner, const char *name);

Dimension hdf5_dimension(Hdf5Id array, int rank, int axis);
