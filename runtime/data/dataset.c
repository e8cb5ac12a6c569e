#include "runtime/data/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

int64_t padded_point_count(int64_t points) {
  enum { LEAST_UNIT = 16 };
  return round_up(points, MAX(LEAST_UNIT, ((int64_t)1 << g_bit_storage(points)) / 8));
}

int64_t point_set_count(const Dataset *dataset) {
  return dataset->facts.points == POINTS_OWN ? dataset->trajectories : 1;
}

static bool allocate_floats(float **floats, Shape shape) {
  *floats = g_try_new0(float, shape_count(shape));
  return *floats;
}

static bool allocate_values(Dataset *dataset) {
  DataFacts facts = dataset->facts;
  int64_t sets = point_set_count(dataset), points = shape_count(facts.grid);
  if (facts.points != POINTS_GRID &&
      !(allocate_floats(&dataset->points, SHAPE(sets, points, facts.dimensions)) &&
        allocate_floats(&dataset->mask, SHAPE(sets, points))))
    return false;
  if (facts.parameters &&
      !allocate_floats(&dataset->parameters, SHAPE(dataset->trajectories, facts.parameters)))
    return false;
  return allocate_floats(&dataset->values, SHAPE(dataset->trajectories, dataset->frames, frame_size(facts)));
}

static bool allocate(Dataset *dataset, DataExtent extent) {
  if (extent == DATA_VALUES && !allocate_values(dataset))
    return false;
  for (int axis = 0; dataset->facts.points == POINTS_GRID && axis < dataset->facts.grid.rank; axis++)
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
  g_free(dataset->points);
  g_free(dataset->mask);
  g_free(dataset->parameters);
  g_free(dataset->name);
  g_free(dataset);
}

float *dataset_frame(const Dataset *dataset, int64_t trajectory, int64_t frame) {
  return dataset->values + (trajectory * dataset->frames + frame) * frame_size(dataset->facts);
}

double even_time_step(const Dataset *dataset) {
  const double *times = dataset->times;
  double step = (times[dataset->frames - 1] - times[0]) / (double)MAX(dataset->frames - 1, 1);
  for (int64_t frame = 1; frame < dataset->frames; frame++)
    if (fabs(times[frame] - times[0] - (double)frame * step) > TIME_TOLERANCE * step)
      return 0;
  return step;
}

DataPart dataset_whole(const Dataset *dataset) {
  return (DataPart){.trajectories = dataset->trajectories, .frames = dataset->frames, .windows = 1};
}

int64_t run_count(DataPart part) {
  return part.trajectories * part.windows;
}

FrameIndex run_frame(DataPart part, int64_t run, int64_t frame) {
  return (FrameIndex){part.first_trajectory + run / part.windows,
                      part.first_frame + run % part.windows * part.stride + frame};
}

float *run_values(const Dataset *dataset, DataPart part, int64_t run, int64_t frame) {
  FrameIndex index = run_frame(part, run, frame);
  return dataset_frame(dataset, index.trajectory, index.frame);
}

int64_t point_count(const Dataset *dataset, int64_t trajectory) {
  int64_t padded = shape_count(dataset->facts.grid), count = padded;
  while (dataset->mask && dataset->mask[trajectory % point_set_count(dataset) * padded + count - 1] == 0)
    count--;
  return count;
}

float *scattered_points(const Dataset *dataset, int64_t trajectory) {
  return dataset->points + trajectory % point_set_count(dataset) * shape_count(points_shape(dataset->facts));
}

void pad_points(Dataset *dataset, int64_t set, int64_t count) {
  int64_t padded = shape_count(dataset->facts.grid), dimensions = dataset->facts.dimensions;
  float *points = scattered_points(dataset, set);
  for (int64_t i = count * dimensions; i < padded * dimensions; i++)
    points[i] = points[i - dimensions];
  for (int64_t point = 0; point < padded; point++)
    dataset->mask[set * padded + point] = point < count ? 1 : 0;
}

static void copy_row(float *to, int64_t to_row, const float *from, int64_t from_row, int64_t width) {
  memcpy(to + to_row * width, from + from_row * width, width * sizeof *to);
}

void dataset_copy_cases(Dataset *dataset, const Dataset *points, const Dataset *parameters, DataPart runs) {
  DataFacts facts = dataset->facts;
  for (int axis = 0; facts.points == POINTS_GRID && axis < facts.grid.rank; axis++)
    memcpy(dataset->coordinates[axis], points->coordinates[axis], facts.grid.size[axis] * sizeof(double));
  for (int64_t set = 0; facts.points != POINTS_GRID && set < point_set_count(dataset); set++) {
    int64_t source = run_frame(runs, set, 0).trajectory % point_set_count(points);
    copy_row(dataset->points, set, points->points, source, facts.grid.size[0] * facts.dimensions);
    copy_row(dataset->mask, set, points->mask, source, facts.grid.size[0]);
  }
  for (int64_t run = 0; facts.parameters && run < dataset->trajectories; run++)
    copy_row(dataset->parameters, run, parameters->parameters, run_frame(runs, run, 0).trajectory,
             facts.parameters);
}

Shape points_shape(DataFacts facts) {
  return shape_insert(facts.grid, facts.grid.rank, space_dimensions(facts));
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
