#include "runtime/data/dataset.h"

#include <inttypes.h>

Shape batch_shape(DataFacts facts, int64_t batch) {
  return shape_insert(shape_insert(facts.grid, facts.grid.rank, facts.channels), 0, batch);
}

int64_t frame_size(DataFacts facts) {
  return shape_count(batch_shape(facts, 1));
}

static double *count_up(int64_t count) {
  double *numbers = g_try_new(double, count);
  for (int64_t i = 0; numbers && i < count; i++)
    numbers[i] = (double)i;
  return numbers;
}

static bool allocate(Dataset *dataset, DataExtent extent) {
  int64_t count = shape_count(SHAPE(dataset->trajectories, dataset->frames, frame_size(dataset->facts)));
  if (extent == DATA_VALUES && !(dataset->values = g_try_new(float, count)))
    return false;
  for (int axis = 0; axis < dataset->facts.grid.rank; axis++)
    if (!(dataset->coordinates[axis] = count_up(dataset->facts.grid.size[axis])))
      return false;
  dataset->times = count_up(dataset->frames);
  return dataset->times;
}

Dataset *dataset_create(const char *name, int64_t trajectories, int64_t frames, DataFacts facts,
                        DataExtent extent, GError **error) {
  if (frame_size(facts) > MAX_ELEMENTS) {
    fail_with(error, "%s: a frame may hold at most %" PRId64 " values", name, MAX_ELEMENTS);
    return NULL;
  }
  g_autoptr(Dataset) dataset = g_new(Dataset, 1);
  *dataset =
      (Dataset){.name = g_strdup(name), .trajectories = trajectories, .frames = frames, .facts = facts};
  if (!allocate(dataset, extent)) {
    double bytes = (double)trajectories * (double)frames * (double)frame_size(facts) * sizeof(float);
    fail_with(error, "%s: there is not enough memory for %.3g GB of data", name, bytes / 1e9);
    return NULL;
  }
  return g_steal_pointer(&dataset);
}

void dataset_destroy(Dataset *dataset) {
  for (int axis = 0; axis < MAX_SPACE_AXES; axis++)
    g_free(dataset->coordinates[axis]);
  g_free(dataset->times);
  g_free(dataset->values);
  g_free(dataset->name);
  g_free(dataset);
}

float *dataset_frame(const Dataset *dataset, int64_t trajectory, int64_t frame) {
  return dataset->values + (trajectory * dataset->frames + frame) * frame_size(dataset->facts);
}

DataPart dataset_whole(const Dataset *dataset) {
  return (DataPart){.trajectories = dataset->trajectories, .frames = dataset->frames};
}

Shape points_shape(DataFacts facts) {
  return shape_insert(facts.grid, facts.grid.rank, facts.grid.rank);
}

float *dataset_points(const Dataset *dataset) {
  Shape grid = dataset->facts.grid;
  float *points = g_new(float, shape_count(points_shape(dataset->facts)));
  for (int64_t point = 0, count = shape_count(grid); point < count; point++) {
    int64_t index[MAX_RANK];
    shape_unravel(grid, point, index);
    for (int axis = 0; axis < grid.rank; axis++)
      points[point * grid.rank + axis] = (float)dataset->coordinates[axis][index[axis]];
  }
  return points;
}
