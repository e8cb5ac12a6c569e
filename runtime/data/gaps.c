#include "runtime/data/gaps.h"

#include "runtime/data/stored_array.h"

#include <inttypes.h>
#include <string.h>

// Gives how many are missing.
static int64_t mask_missing(const float *values, int64_t points, int64_t channels, float *mask) {
  int64_t count = 0;
  for (int64_t point = 0; point < points; point++)
    for (int64_t channel = 0; channel < channels; channel++)
      if (values[point * channels + channel] == MISSING) {
        mask[point] = 0;
        count++;
      }
  return count;
}

static void zero_masked(float *values, int64_t points, int64_t channels, const float *mask) {
  for (int64_t point = 0; point < points; point++)
    if (mask[point] == 0)
      memset(values + point * channels, 0, channels * sizeof *values);
}

static int64_t count_kept(const float *mask, int64_t points) {
  int64_t count = 0;
  for (int64_t point = 0; point < points; point++)
    count += mask[point] != 0;
  return count;
}

static bool fail_emptied(const Dataset *dataset, FrameIndex at, GError **error) {
  const float *values = dataset_frame(dataset, at.trajectory, at.frame);
  int64_t i = 0;
  while (values[i] != MISSING)
    i++;
  return fail_with(
      error,
      "`%s` has missing values at trajectory %" PRId64 ", frame %" PRId64
      ", which leave that trajectory no point with all its values; leave them out with a subscript",
      (char *)dataset->provenance->channels->pdata[i % dataset->facts.channels], at.trajectory, at.frame);
}

typedef struct {
  int64_t points, masked; // of all trajectories
  int64_t missing;        // values of the fields
} GapCounts;

static bool mask_trajectory(Dataset *dataset, int64_t trajectory, GapCounts *counts, GError **error) {
  DataFacts facts = dataset->facts;
  int64_t points = point_count(dataset, trajectory);
  float *mask = dataset_row(dataset, TABLE_MASK, trajectory);
  float *statics = dataset_row(dataset, TABLE_STATICS, trajectory);
  for (int64_t point = 0; point < points; point++)
    mask[point] = 1;
  if (statics && mask_missing(statics, points, facts.statics, mask) && !count_kept(mask, points))
    return fail_with(error, "the static fields of trajectory %" PRId64 " have a missing value at every point",
                     trajectory);
  for (int64_t frame = 0; frame < dataset->frames; frame++) {
    int64_t missing = mask_missing(dataset_frame(dataset, trajectory, frame), points, facts.channels, mask);
    counts->missing += missing;
    if (missing && !count_kept(mask, points))
      return fail_emptied(dataset, (FrameIndex){trajectory, frame}, error);
  }
  for (int64_t frame = 0; frame < dataset->frames; frame++)
    zero_masked(dataset_frame(dataset, trajectory, frame), points, facts.channels, mask);
  if (statics)
    zero_masked(statics, points, facts.statics, mask);
  counts->points += points;
  counts->masked += points - count_kept(mask, points);
  return true;
}

bool mask_gaps(Dataset *dataset, GError **error) {
  dataset->facts.has_gaps = true;
  if (!dataset_renew_table(dataset, TABLE_MASK, error))
    return false;
  GapCounts counts = {0};
  for (int64_t trajectory = 0; trajectory < dataset->trajectories; trajectory++)
    if (!mask_trajectory(dataset, trajectory, &counts, error)) {
      g_prefix_error(error, "%s: ", dataset->name);
      return false;
    }
  int64_t masked_values = counts.masked * dataset->frames * dataset->facts.channels;
  g_autofree char *loss =
      g_strdup_printf(", and with them %" PRId64 " values that are there", masked_values - counts.missing);
  provenance_note(dataset->provenance,
                  "%" PRId64 " of the %" PRId64
                  " points of all trajectories have missing values and are masked%s",
                  counts.masked, counts.points, masked_values > counts.missing ? loss : "");
  return true;
}
