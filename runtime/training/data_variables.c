#include "runtime/training/data_variables.h"

#include "runtime/data/statistics.h"

#include <math.h>

static bool write_statistics(Engine *engine, const Dataset *dataset, Table table, DataPart part,
                             const char *mean, const char *deviation, GError **error) {
  int64_t channels = channel_count(dataset->facts, table);
  if (channels == 0)
    return true;
  g_autofree ChannelStatistics *statistics = measure_table(dataset, table, part);
  g_autofree float *means = g_new(float, channels);
  g_autofree float *deviations = g_new(float, channels);
  for (int64_t channel = 0; channel < channels; channel++) {
    means[channel] = (float)statistics[channel].mean;
    deviations[channel] = (float)statistics[channel].deviation;
  }
  return engine_write(engine, mean, SHAPE(channels), means, error) &&
         engine_write(engine, deviation, SHAPE(channels), deviations, error);
}

static void widen(float *bounds, const float *points, int64_t count, int dimensions) {
  for (int64_t point = 0; point < count; point++)
    for (int axis = 0; axis < dimensions; axis++) {
      bounds[axis] = MIN(bounds[axis], points[point * dimensions + axis]);
      bounds[dimensions + axis] = MAX(bounds[dimensions + axis], points[point * dimensions + axis]);
    }
}

static bool write_points(Engine *engine, const Dataset *dataset, DataPart training, GError **error) {
  DataFacts facts = dataset->facts;
  int dimensions = space_dimensions(facts);
  g_autofree float *grid = facts.points == POINTS_GRID ? dataset_points(dataset) : NULL;
  float bounds[2 * MAX_SPACE_AXES] = {0};
  for (int i = 0; i < 2 * dimensions; i++)
    bounds[i] = i < dimensions ? INFINITY : -INFINITY;
  for (int64_t set = 0; set < MIN(point_set_count(dataset), training.trajectories); set++)
    widen(bounds, grid ? grid : scattered_points(dataset, set), shape_count(facts.grid), dimensions);
  return engine_write(engine, DATA_BOUNDS, SHAPE(2, dimensions), bounds, error) &&
         (!grid || engine_write(engine, DATA_GRID, points_shape(facts), grid, error));
}

bool write_data_variables(Engine *engine, const Dataset *dataset, DataPart training, Cadence cadence,
                          GError **error) {
  return write_statistics(engine, dataset, TABLE_VALUES, training, DATA_MEAN, DATA_STD, error) &&
         write_statistics(engine, dataset, TABLE_STATICS, training, DATA_STATIC_MEAN, DATA_STATIC_STD,
                          error) &&
         write_statistics(engine, dataset, TABLE_PARAMETERS, training, DATA_PARAMETER_MEAN,
                          DATA_PARAMETER_STD, error) &&
         write_points(engine, dataset, training, error) &&
         engine_write_scalar(engine, DATA_DURATION, cadence.duration, error) &&
         engine_write_scalar(engine, DATA_STEP, cadence.step, error);
}

bool write_encoded_statistics(Engine *engine, const Dataset *latents, GError **error) {
  return write_statistics(engine, latents, TABLE_VALUES, dataset_whole(latents), DATA_ENCODED_MEAN,
                          DATA_ENCODED_STD, error);
}
