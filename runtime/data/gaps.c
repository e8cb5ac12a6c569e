#include "runtime/data/gaps.h"

#include <inttypes.h>

typedef struct {
  int64_t points, masked; // of all trajectories
  int64_t dropouts;       // points of single frames
  int64_t empty_frames;
  FrameIndex first_empty;
  int64_t unused; // values of the fields that are there, at points that lack another
} GapCounts;

static int64_t count_missing(const float *values, int64_t channels) {
  int64_t count = 0;
  for (int64_t channel = 0; channel < channels; channel++)
    count += values[channel] == MISSING;
  return count;
}

static void fill(float *values, int64_t count, float value) {
  for (int64_t i = 0; i < count; i++)
    values[i] = value;
}

// Gives how many points are kept.
static int64_t find_mask(Dataset *dataset, int64_t trajectory) {
  DataFacts facts = dataset->facts;
  int64_t points = point_count(dataset, trajectory), kept = 0;
  float *mask = dataset_row(dataset, TABLE_MASK, trajectory);
  for (int64_t frame = 0; frame < dataset->frames; frame++) {
    const float *values = dataset_frame(dataset, trajectory, frame);
    for (int64_t point = 0; point < points; point++)
      if (!count_missing(values + point * facts.channels, facts.channels))
        mask[point] = 1;
  }
  float *statics = dataset_row(dataset, TABLE_STATICS, trajectory);
  for (int64_t point = 0; point < points; point++) {
    if (statics && (mask[point] == 0 || count_missing(statics + point * facts.statics, facts.statics))) {
      mask[point] = 0;
      fill(statics + point * facts.statics, facts.statics, 0);
    }
    kept += mask[point] != 0;
  }
  return kept;
}

// Gives how many dropouts it has.
static int64_t settle_frame(Dataset *dataset, FrameIndex at, GapCounts *counts) {
  int64_t channels = dataset->facts.channels, dropouts = 0;
  const float *mask = dataset_row(dataset, TABLE_MASK, at.trajectory);
  float *values = dataset_frame(dataset, at.trajectory, at.frame);
  for (int64_t point = 0, points = point_count(dataset, at.trajectory); point < points; point++) {
    int64_t missing = count_missing(values + point * channels, channels);
    if (!missing && mask[point] != 0)
      continue;
    fill(values + point * channels, channels, mask[point] == 0 ? 0 : MISSING);
    counts->unused += channels - missing;
    dropouts += mask[point] != 0;
  }
  return dropouts;
}

static bool mask_trajectory(Dataset *dataset, int64_t trajectory, GapCounts *counts, GError **error) {
  int64_t kept = find_mask(dataset, trajectory);
  if (!kept)
    return fail_with(error,
                     "%s: trajectory %" PRId64 " of `%s` has no point with all its values%s in any frame; "
                     "leave it out with a subscript",
                     dataset->name, trajectory, dataset->provenance->layout.fields[0],
                     dataset->facts.statics ? " and static fields" : "");
  counts->points += point_count(dataset, trajectory);
  counts->masked += point_count(dataset, trajectory) - kept;
  for (FrameIndex at = {trajectory, 0}; at.frame < dataset->frames; at.frame++) {
    int64_t dropouts = settle_frame(dataset, at, counts);
    counts->dropouts += dropouts;
    if (dropouts == kept && counts->empty_frames++ == 0)
      counts->first_empty = at;
  }
  return true;
}

static void note_gaps(const Dataset *dataset, GapCounts counts) {
  Provenance *provenance = dataset->provenance;
  if (counts.masked)
    provenance_note(provenance,
                    "%" PRId64 " of the %" PRId64
                    " points of all trajectories have missing values and are masked",
                    counts.masked, counts.points);
  if (counts.dropouts)
    provenance_note(provenance,
                    "%" PRId64 " of the %" PRId64
                    " points of all frames are missing, and are masked in those frames",
                    counts.dropouts, counts.points * dataset->frames);
  if (counts.empty_frames)
    provenance_note(provenance,
                    "%" PRId64 " of the frames, first of them trajectory %" PRId64 ", frame %" PRId64
                    ", are missing wholly; no sample is drawn and no prediction is started from them",
                    counts.empty_frames, counts.first_empty.trajectory, counts.first_empty.frame);
  if (counts.unused)
    provenance_note(
        provenance,
        "%" PRId64
        " values that are there are masked too, since their points lack another field or component",
        counts.unused);
}

bool mask_gaps(Dataset *dataset, GError **error) {
  dataset->facts.has_gaps = true;
  if (!dataset_renew_table(dataset, TABLE_MASK, error))
    return false;
  GapCounts counts = {0};
  for (int64_t trajectory = 0; trajectory < dataset->trajectories; trajectory++)
    if (!mask_trajectory(dataset, trajectory, &counts, error))
      return false;
  dataset->facts.has_dropouts = counts.dropouts > 0;
  note_gaps(dataset, counts);
  return true;
}

bool share_a_point(const Dataset *dataset, int64_t trajectory, const int64_t *frames, int64_t count) {
  if (!dataset->facts.has_dropouts)
    return true;
  const float *mask = dataset_row(dataset, TABLE_MASK, trajectory);
  g_autofree const float **values = g_new(const float *, count);
  for (int64_t i = 0; i < count; i++)
    values[i] = dataset_frame(dataset, trajectory, frames[i]);
  for (int64_t point = 0, points = point_count(dataset, trajectory); point < points; point++) {
    bool is_shared = mask[point] != 0;
    for (int64_t i = 0; is_shared && i < count; i++)
      is_shared = values[i][point * dataset->facts.channels] != MISSING;
    if (is_shared)
      return true;
  }
  return false;
}

bool has_a_point(const Dataset *dataset, DataPart part, int64_t run, int64_t frame) {
  FrameIndex at = run_frame(part, run, frame);
  return share_a_point(dataset, at.trajectory, &at.frame, 1);
}
