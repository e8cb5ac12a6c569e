#include "tools/nsmc/data_warnings.h"

#include "runtime/data/statistics.h"
#include "tools/nsmc/progress.h"

#include <inttypes.h>

void warn_of_reading(const Dataset *dataset) {
  for (guint i = 0; dataset->provenance && i < dataset->provenance->notes->len; i++)
    warn_user("%s: %s", dataset->name, (char *)dataset->provenance->notes->pdata[i]);
}

void warn_of_zero_trajectories(const Dataset *dataset) {
  int64_t first, count = count_zero_trajectories(dataset, &first);
  if (count)
    warn_user("%s: %" PRId64 " of the trajectories, first of them number %" PRId64
              ", are zero everywhere, as if never written; relative errors leave them out",
              dataset->name, count, first);
}

static bool has_constant_channel(const Dataset *dataset, DataPart part) {
  g_autofree ChannelStatistics *statistics = measure_channels(dataset, part);
  bool any = false;
  for (int64_t channel = 0; channel < dataset->facts.channels; channel++)
    any |= statistics[channel].constant;
  return any;
}

// The first run nearly always shows that there is none, which spares a pass over the disk.
void warn_of_constant_channels(const Dataset *dataset, DataPart training) {
  DataPart first = training;
  first.trajectories = first.windows = 1;
  if (!has_constant_channel(dataset, first))
    return;
  g_autofree ChannelStatistics *statistics = measure_channels(dataset, training);
  for (int64_t channel = 0; channel < dataset->facts.channels; channel++) {
    if (!statistics[channel].constant)
      continue;
    g_autofree char *name =
        dataset->provenance ? g_strdup_printf("`%s`", (char *)dataset->provenance->channels->pdata[channel])
                            : g_strdup_printf("channel %" PRId64, channel);
    warn_user("%s: %s has zero variance in the training data; its deviation is taken as 1", dataset->name,
              name);
  }
}
