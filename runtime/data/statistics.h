// What normalisation needs to know of the data.
#pragma once

#include "runtime/data/dataset.h"

typedef struct {
  double mean;
  double deviation; // of the population; 1 if the channel is constant, so that it can divide
  bool constant;
  double lowest, highest;
} ChannelStatistics;

// One for each channel, for the caller to free. What is masked is left out.
ChannelStatistics *measure_channels(const Dataset *dataset, DataPart part);

// The same for TABLE_VALUES, TABLE_STATICS or TABLE_PARAMETERS.
int64_t channel_count(DataFacts facts, Table table);
ChannelStatistics *measure_table(const Dataset *dataset, Table table, DataPart part);

// How many trajectories are zero everywhere, as those of an unfinished file are, and the first of them.
int64_t count_zero_trajectories(const Dataset *dataset, int64_t *first);

// A standard normal number.
double draw_normal(GRand *random);
