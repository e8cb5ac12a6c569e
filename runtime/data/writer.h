// Trajectories to an HDF5 file in the plain layout: `u[n, t, x(, y, z)(, c)]`, with a labelled dimension
// scale for each axis, so that h5py, xarray and our own reader need to be told nothing. Scattered data is
// `u[n, t, p(, c)]` with `x`, `y`, `z` of `[(n,) p]`, and NaN after a trajectory's last point. What is
// masked is NaN too.
#pragma once

#include "runtime/data/dataset.h"

// Either may be NULL.
typedef struct {
  // With the data set's sizes. Written as `spread`.
  const Dataset *spread;
  // With its trajectories and frames, and a grid of rank 0 to 3. Written as `z[n, t, ...grid, channels]`, or
  // as `latent` if space has three dimensions and so has taken that name.
  const Dataset *latent;
} Companions;

// `companions` may be NULL. The file appears whole or not at all.
bool dataset_write(const Dataset *dataset, const Companions *companions, const char *path, GError **error);

// All of such a file but the values of `u`, for a header on a grid, which has its parameters if there are
// any. The values belong in a hole at the byte `offset`, laid out as in memory.
bool dataset_write_outline(const Dataset *header, const char *path, int64_t *offset, GError **error);
