// Trajectories in memory: fields on one grid, all sampled at the same times.
#pragma once

#include "compiler/frontend/module.h"

enum { MAX_SPACE_AXES = 3 };

typedef enum {
  DATA_HEADER, // sizes, times and coordinates: all that compiling needs
  DATA_VALUES,
} DataExtent;

typedef struct {
  char *name; // for messages: the file's path, or the generator
  int64_t trajectories, frames;
  DataFacts facts;
  double *times;                       // increasing
  double *coordinates[MAX_SPACE_AXES]; // one vector for each axis of the grid
  float *values;                       // [trajectories, frames, ...grid, channels]; NULL in a header
} Dataset;

// Times and coordinates count 0, 1, 2... and the values are not set. Fails if memory is short.
Dataset *dataset_create(const char *name, int64_t trajectories, int64_t frames, DataFacts facts,
                        DataExtent extent, GError **error);
void dataset_destroy(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_destroy)

// [batch, ...grid, channels]
Shape batch_shape(DataFacts facts, int64_t batch);

// The number of values in one frame.
int64_t frame_size(DataFacts facts);

float *dataset_frame(const Dataset *dataset, int64_t trajectory, int64_t frame);

// Some consecutive frames of some consecutive trajectories.
typedef struct {
  int64_t first_trajectory, trajectories;
  int64_t first_frame, frames;
} DataPart;

DataPart dataset_whole(const Dataset *dataset);

// [...grid, space axes]
Shape points_shape(DataFacts facts);

// The coordinates of every point, in that shape, for the caller to free.
float *dataset_points(const Dataset *dataset);
