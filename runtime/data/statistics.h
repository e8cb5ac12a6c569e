// What normalisation needs to know of the data.
#pragma once

#include "runtime/data/dataset.h"

typedef struct {
  double mean;
  double deviation; // of the population; 1 if the channel is constant, so that it can divide
  bool constant;
} ChannelStatistics;

// One for each channel, for the caller to free.
ChannelStatistics *measure_channels(const Dataset *dataset, DataPart part);

// How many trajectories are zero everywhere, as those of an unfinished file are, and the first of them.
int64_t count_zero_trajectories(const Dataset *dataset, int64_t *first);

// A standard normal number.
double draw_normal(GRand *random);
