#include "runtime/prediction/outcome.h"

#include <inttypes.h>

static Field field_of(const Outcome *outcome, const float *frame, FieldIndex index) {
  const Dataset *truth = outcome->truth;
  int64_t trajectory = run_frame(outcome->rollout->request.part, index.run, 0).trajectory;
  return (Field){frame + index.channel, dataset_row(truth, TABLE_MASK, trajectory),
                 point_count(truth, trajectory), truth->facts.channels};
}

Field true_field(const Outcome *outcome, FieldIndex index) {
  int64_t frame = shown_frame(outcome->rollout, index.shown).frame;
  return field_of(outcome, run_values(outcome->truth, outcome->rollout->request.part, index.run, frame),
                  index);
}

Field predicted_field(const Outcome *outcome, FieldIndex index) {
  return field_of(outcome, dataset_frame(outcome->forecast->mean, index.run, index.shown), index);
}

Field spread_field(const Outcome *outcome, FieldIndex index) {
  return field_of(outcome, dataset_frame(outcome->forecast->spread, index.run, index.shown), index);
}

Field persistent_field(const Outcome *outcome, FieldIndex index) {
  index.shown = MIN(index.shown, outcome->rollout->given - 1);
  return true_field(outcome, index);
}

// The sums are taken about the first point's values, so that a large mean does not drown the scatter, and
// that of a constant field is exactly 0.
Moments sum_moments(Field guess, Field truth) {
  double n = 0, errors = 0, largest = 0, x0 = 0, y0 = 0, x_sum = 0, y_sum = 0, xx = 0, yy = 0, xy = 0;
  for (int64_t point = 0; point < truth.points; point++) {
    if (!has_point(truth, point) || value_at(guess, point) == MISSING)
      continue;
    double x = value_at(guess, point), y = value_at(truth, point), error = fabs(x - y);
    if (G_UNLIKELY(n == 0))
      x0 = x, y0 = y;
    n++, errors += error * error, largest = MAX(largest, error);
    x -= x0, y -= y0;
    x_sum += x, y_sum += y;
    xx += x * x, yy += y * y, xy += x * y;
  }
  return (Moments){.points = n,
                   .errors = errors,
                   .squares = yy + y0 * (2 * y_sum + n * y0),
                   .largest_error = n > 0 ? largest : NAN,
                   .guess_mean = x0 + x_sum / n,
                   .true_mean = y0 + y_sum / n,
                   .guess_scatter = xx - x_sum * x_sum / n,
                   .true_scatter = yy - y_sum * y_sum / n,
                   .products = xy - x_sum * y_sum / n};
}

char *channel_name(const Dataset *dataset, int64_t channel) {
  if (dataset->provenance)
    return g_strdup(dataset->provenance->channels->pdata[channel]);
  return dataset->facts.channels == 1 ? g_strdup("u") : g_strdup_printf("u[%" PRId64 "]", channel);
}
