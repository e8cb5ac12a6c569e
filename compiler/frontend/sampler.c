#include "compiler/frontend/sampler.h"

// The places in one run for a sample whose last frame is `distance` after the last of its `length`.
static int64_t count_places(const Sampler *sampler, int64_t distance) {
  int64_t span = (sampler->length - 1) * sampler->spacing + distance;
  return sampler->anywhere ? (sampler->frames - 1 - span) / sampler->stride + 1 : 1;
}

int64_t sampler_count(const Sampler *sampler) {
  int64_t places = count_places(sampler, sampler->reach);
  for (int64_t distance = sampler->reach - sampler->every; distance > 0; distance -= sampler->every)
    places += count_places(sampler, distance);
  return sampler->runs * places;
}

Sample sampler_sample(const Sampler *sampler, int64_t number) {
  int64_t place = number / sampler->runs, distance = sampler->reach;
  for (; place >= count_places(sampler, distance); distance -= sampler->every)
    place -= count_places(sampler, distance);
  int64_t first = place * sampler->stride;
  return (Sample){number % sampler->runs, first, first + (sampler->length - 1) * sampler->spacing + distance};
}
