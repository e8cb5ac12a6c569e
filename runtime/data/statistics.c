#include "runtime/data/statistics.h"

#include <float.h>
#include <math.h>

// Sums the distances from the channel's first value, which is near enough to the mean that a small spread
// around a large value does not cancel away.
static ChannelStatistics measure_channel(const Dataset *dataset, DataPart part, int64_t channel) {
  int64_t channels = dataset->facts.channels, count = 0;
  double origin = run_values(dataset, part, 0, 0)[channel], sum = 0, squares = 0;
  for (int64_t run = 0; run < run_count(part); run++) {
    int64_t points = point_count(dataset, run_frame(part, run, 0).trajectory);
    for (int64_t frame = 0; frame < part.frames; frame++) {
      const float *values = run_values(dataset, part, run, frame);
      for (int64_t point = 0; point < points; point++) {
        double distance = values[point * channels + channel] - origin;
        sum += distance;
        squares += distance * distance;
      }
    }
    count += part.frames * points;
  }
  double shift = sum / (double)count, deviation = sqrt(fmax(0, squares / (double)count - shift * shift));
  bool constant = deviation < FLT_MIN;
  return (ChannelStatistics){
      .mean = origin + shift, .deviation = constant ? 1 : deviation, .constant = constant};
}

ChannelStatistics *measure_channels(const Dataset *dataset, DataPart part) {
  ChannelStatistics *statistics = g_new(ChannelStatistics, dataset->facts.channels);
  for (int64_t channel = 0; channel < dataset->facts.channels; channel++)
    statistics[channel] = measure_channel(dataset, part, channel);
  return statistics;
}

static bool all_zero(const float *values, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (values[i] != 0)
      return false;
  return true;
}

int64_t count_zero_trajectories(const Dataset *dataset, int64_t *first) {
  int64_t count = 0;
  for (int64_t n = 0; n < dataset->trajectories; n++)
    if (all_zero(dataset_frame(dataset, n, 0), dataset->frames * frame_size(dataset->facts)) && count++ == 0)
      *first = n;
  return count;
}

// Box and Muller's transform.
double draw_normal(GRand *random) {
  double radius = sqrt(-2 * log(1 - g_rand_double(random)));
  return radius * cos(2 * G_PI * g_rand_double(random));
}
