#include "runtime/data/statistics.h"

#include <float.h>
#include <math.h>

// Sums of the distances from a channel's first value, which is near enough to the mean that a small spread
// around a large value does not cancel away.
typedef struct {
  double origin, sum, squares;
  float lowest, highest;
  int64_t count;
} Moments;

// Of [points, channels], leaving out the points where the mask, if there is one, is 0.
static void add_row(Moments *all, const float *values, const float *mask, int64_t points, int64_t channels) {
  for (int64_t channel = 0; channel < channels; channel++) {
    Moments moments = all[channel];
    for (int64_t point = 0; point < points; point++) {
      float value = values[point * channels + channel];
      if ((mask && mask[point] == 0) || value == MISSING)
        continue;
      if (moments.count++ == 0)
        moments.origin = moments.lowest = moments.highest = value;
      double distance = value - moments.origin;
      moments.sum += distance;
      moments.squares += distance * distance;
      moments.lowest = MIN(moments.lowest, value);
      moments.highest = MAX(moments.highest, value);
    }
    all[channel] = moments;
  }
}

static ChannelStatistics summarize(Moments moments) {
  double count = (double)MAX(moments.count, 1), shift = moments.sum / count;
  double deviation = sqrt(fmax(0, moments.squares / count - shift * shift));
  bool constant = deviation < FLT_MIN;
  return (ChannelStatistics){moments.origin + shift, constant ? 1 : deviation, constant, moments.lowest,
                             moments.highest};
}

int64_t channel_count(DataFacts facts, Table table) {
  return table == TABLE_VALUES ? facts.channels : table == TABLE_STATICS ? facts.statics : facts.parameters;
}

ChannelStatistics *measure_table(const Dataset *dataset, Table table, DataPart part) {
  int64_t channels = channel_count(dataset->facts, table);
  g_autofree Moments *moments = g_new0(Moments, channels);
  bool has_points = table != TABLE_PARAMETERS;
  for (int64_t run = 0; channels && run < run_count(part); run++) {
    int64_t trajectory = run_frame(part, run, 0).trajectory;
    const float *mask = has_points ? dataset_row(dataset, TABLE_MASK, trajectory) : NULL;
    for (int64_t frame = 0; frame < (table == TABLE_VALUES ? part.frames : 1); frame++)
      add_row(moments,
              table == TABLE_VALUES ? run_values(dataset, part, run, frame)
                                    : dataset_row(dataset, table, trajectory),
              mask, has_points ? point_count(dataset, trajectory) : 1, channels);
  }
  ChannelStatistics *statistics = g_new(ChannelStatistics, channels);
  for (int64_t channel = 0; channel < channels; channel++)
    statistics[channel] = summarize(moments[channel]);
  return statistics;
}

ChannelStatistics *measure_channels(const Dataset *dataset, DataPart part) {
  return measure_table(dataset, TABLE_VALUES, part);
}

static bool is_zero(const Dataset *dataset, int64_t trajectory) {
  for (int64_t frame = 0, count = frame_size(dataset->facts); frame < dataset->frames; frame++) {
    const float *values = dataset_frame(dataset, trajectory, frame);
    for (int64_t i = 0; i < count; i++)
      if (values[i] != 0 && values[i] != MISSING)
        return false;
  }
  return true;
}

int64_t count_zero_trajectories(const Dataset *dataset, int64_t *first) {
  int64_t count = 0;
  for (int64_t n = 0; n < dataset->trajectories; n++)
    if (is_zero(dataset, n) && count++ == 0)
      *first = n;
  return count;
}

// Box and Muller's transform.
double draw_normal(GRand *random) {
  double radius = sqrt(-2 * log(1 - g_rand_double(random)));
  return radius * cos(2 * G_PI * g_rand_double(random));
}
