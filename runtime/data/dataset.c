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

Shape table_shape(const Dataset *dataset, Table table) {
  DataFacts facts = dataset->facts;
  int64_t points = shape_count(facts.grid);
  switch (table) {
  case TABLE_VALUES:
    return SHAPE(shape_count(SHAPE(dataset->trajectories, dataset->frames)), frame_size(facts));
  case TABLE_POINTS:
    return SHAPE(point_set_count(dataset), facts.points == POINTS_GRID ? 0 : points * facts.dimensions);
  case TABLE_MASK:
    return SHAPE(has_own_masks(facts) ? dataset->trajectories : 1, has_mask(facts) ? points : 0);
  case TABLE_PARAMETERS:
    return SHAPE(dataset->trajectories, facts.parameters);
  case TABLE_STATICS:
  case TABLE_KINDS:
    break;
  }
  return SHAPE(dataset->trajectories, shape_count(SHAPE(points, facts.statics)));
}

static void set_table(Dataset *dataset, Table table, Store *store) {
  float **addresses[TABLE_KINDS] = {&dataset->values, &dataset->points, &dataset->mask, &dataset->parameters,
                                    &dataset->statics};
  g_clear_pointer(&dataset->stores[table], store_destroy);
  dataset->stores[table] = store;
  *addresses[table] = store ? store_values(store) : NULL;
}

static bool fail_for_room(const Dataset *dataset, const char *cause, GError **error) {
  double bytes = (double)dataset->trajectories * (double)dataset->frames *
                 (double)frame_size(dataset->facts) * sizeof(float);
  return fail_with(error, "%s: there is not enough memory for %.3g GB of data%s%s", dataset->name,
                   bytes / 1e9, *cause ? "; " : "", cause);
}

static bool renew_table(Dataset *dataset, Table table, StoreWish wish, GError **error) {
  int64_t count = shape_count(table_shape(dataset, table));
  g_autoptr(GError) cause = NULL;
  set_table(dataset, table, count ? store_create(count, wish, &cause) : NULL);
  return !cause || fail_for_room(dataset, cause->message, error);
}

// What has a value for each point follows the fields to the disk, since it grows with them.
bool dataset_renew_table(Dataset *dataset, Table table, GError **error) {
  bool follows =
      table != TABLE_VALUES && table != TABLE_PARAMETERS && table_shape(dataset, table).size[0] > 1;
  return renew_table(dataset, table,
                     follows && dataset_extent(dataset) == DATA_STREAMED ? STORE_IN_FILE : STORE_BY_SIZE,
                     error);
}

DataExtent dataset_extent(const Dataset *dataset) {
  const Store *values = dataset->stores[TABLE_VALUES];
  return !values ? DATA_HEADER : store_is_streamed(values) ? DATA_STREAMED : DATA_VALUES;
}

bool dataset_allocate(Dataset *dataset, Store *values, GError **error) {
  if (values)
    set_table(dataset, TABLE_VALUES, values);
  for (Table table = TABLE_VALUES; table < TABLE_KINDS; table++)
    if (!dataset->stores[table] && !dataset_renew_table(dataset, table, error))
      return false;
  return !dataset->points || (dataset->point_counts = g_try_new0(int64_t, point_set_count(dataset))) ||
         fail_for_room(dataset, "", error);
}

static bool allocate_ticks(Dataset *dataset) {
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
  bool ready = (extent != DATA_STREAMED || renew_table(dataset, TABLE_VALUES, STORE_IN_FILE, error)) &&
               (extent == DATA_HEADER || dataset_allocate(dataset, NULL, error)) &&
               (allocate_ticks(dataset) || fail_for_room(dataset, "", error));
  return ready ? g_steal_pointer(&dataset) : NULL;
}

void dataset_destroy(Dataset *dataset) {
  for (int axis = 0; axis < MAX_SPACE_AXES; axis++)
    g_free(dataset->coordinates[axis]);
  g_free(dataset->times);
  for (Table table = TABLE_VALUES; table < TABLE_KINDS; table++)
    set_table(dataset, table, NULL);
  g_clear_pointer(&dataset->provenance, provenance_destroy);
  g_free(dataset->point_counts);
  g_free(dataset->time_units);
  g_free(dataset->calendar);
  g_free(dataset->name);
  g_free(dataset);
}

float *dataset_row(const Dataset *dataset, Table table, int64_t row) {
  Shape shape = table_shape(dataset, table);
  Store *store = dataset->stores[table];
  return store ? store_range(store, (shape.size[0] == 1 ? 0 : row) * shape.size[1], shape.size[1]) : NULL;
}

float *dataset_frame(const Dataset *dataset, int64_t trajectory, int64_t frame) {
  int64_t size = shape_count(dataset->facts.grid) * dataset->facts.channels;
  return store_range(dataset->stores[TABLE_VALUES], (trajectory * dataset->frames + frame) * size, size);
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
  return dataset->point_counts ? dataset->point_counts[trajectory % point_set_count(dataset)]
                               : shape_count(dataset->facts.grid);
}

float *scattered_points(const Dataset *dataset, int64_t trajectory) {
  return dataset_row(dataset, TABLE_POINTS, trajectory);
}

void pad_points(Dataset *dataset, int64_t set, int64_t count) {
  int64_t padded = shape_count(dataset->facts.grid), dimensions = dataset->facts.dimensions;
  float *points = scattered_points(dataset, set), *mask = dataset_row(dataset, TABLE_MASK, set);
  for (int64_t i = count * dimensions; i < padded * dimensions; i++)
    points[i] = points[i - dimensions];
  for (int64_t point = 0; point < padded; point++)
    mask[point] = point < count ? 1 : 0;
  dataset->point_counts[set] = count;
}

void dataset_copy_time_units(Dataset *dataset, const Dataset *from) {
  dataset->time_units = g_strdup(from->time_units);
  dataset->calendar = g_strdup(from->calendar);
}

void dataset_copy_grid(Dataset *dataset, const Dataset *from) {
  DataFacts facts = dataset->facts;
  for (int axis = 0; facts.points == POINTS_GRID && axis < facts.grid.rank; axis++)
    memcpy(dataset->coordinates[axis], from->coordinates[axis], facts.grid.size[axis] * sizeof(double));
}

void dataset_copy_cases(Dataset *dataset, const Dataset *points, const Dataset *parameters, DataPart runs) {
  dataset_copy_grid(dataset, points);
  for (Table table = TABLE_POINTS; table < TABLE_KINDS; table++) {
    Shape shape = table_shape(dataset, table);
    for (int64_t run = 0; shape.size[1] && run < shape.size[0]; run++)
      memcpy(dataset_row(dataset, table, run),
             dataset_row(table == TABLE_PARAMETERS ? parameters : points, table,
                         run_frame(runs, run, 0).trajectory),
             shape.size[1] * sizeof(float));
  }
  for (int64_t set = 0; dataset->points && set < point_set_count(dataset); set++)
    dataset->point_counts[set] = point_count(points, run_frame(runs, set, 0).trajectory);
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
