#include "runtime/training/data_variables.h"

#include "runtime/data/statistics.h"

static bool write_statistics(Engine *engine, const Dataset *dataset, DataPart part, const char *mean,
                             const char *deviation, GError **error) {
  int64_t channels = dataset->facts.channels;
  g_autofree ChannelStatistics *statistics = measure_channels(dataset, part);
  g_autofree float *means = g_new(float, channels);
  g_autofree float *deviations = g_new(float, channels);
  for (int64_t channel = 0; channel < channels; channel++) {
    means[channel] = (float)statistics[channel].mean;
    deviations[channel] = (float)statistics[channel].deviation;
  }
  return engine_write(engine, mean, SHAPE(channels), means, error) &&
         engine_write(engine, deviation, SHAPE(channels), deviations, error);
}

static bool write_bounds(Engine *engine, const float *points, int64_t count, int dimensions, GError **error) {
  float bounds[2 * MAX_SPACE_AXES], *low = bounds, *high = bounds + dimensions;
  for (int axis = 0; axis < dimensions; axis++) {
    low[axis] = high[axis] = points[axis];
    for (int64_t point = 1; point < count; point++) {
      low[axis] = MIN(low[axis], points[point * dimensions + axis]);
      high[axis] = MAX(high[axis], points[point * dimensions + axis]);
    }
  }
  return engine_write(engine, DATA_BOUNDS, SHAPE(2, dimensions), bounds, error);
}

static bool write_points(Engine *engine, const Dataset *dataset, DataPart training, GError **error) {
  DataFacts facts = dataset->facts;
  int64_t count = shape_count(facts.grid);
  if (facts.points != POINTS_GRID)
    return write_bounds(engine, dataset->points, MIN(point_set_count(dataset), training.trajectories) * count,
                        facts.dimensions, error);
  g_autofree float *grid = dataset_points(dataset);
  return write_bounds(engine, grid, count, facts.grid.rank, error) &&
         engine_write(engine, DATA_GRID, points_shape(facts), grid, error);
}

bool write_data_variables(Engine *engine, const Dataset *dataset, DataPart training, Cadence cadence,
                          GError **error) {
  return write_statistics(engine, dataset, training, DATA_MEAN, DATA_STD, error) &&
         write_points(engine, dataset, training, error) &&
         engine_write_scalar(engine, DATA_DURATION, cadence.duration, error) &&
         engine_write_scalar(engine, DATA_STEP, cadence.step, error);
}

bool write_encoded_statistics(Engine *engine, const Dataset *latents, GError **error) {
  return write_statistics(engine, latents, dataset_whole(latents), DATA_ENCODED_MEAN, DATA_ENCODED_STD,
                          error);
}
