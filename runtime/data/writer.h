// Trajectories to an HDF5 file in the plain layout: `u[n, t, x(, y, z)(, c)]`, with a labelled dimension
// scale for each axis, so that h5py, xarray and our own reader need to be told nothing.
#pragma once

#include "runtime/data/dataset.h"

// The file appears whole or not at all.
bool dataset_write(const Dataset *dataset, const char *path, GError **error);
