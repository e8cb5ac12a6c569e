#include "runtime/prediction/metrics.h"

#include <math.h>

// A mean of the terms that exist.
typedef struct {
  double sum;
  int64_t count;
} Mean;

static void include(Mean *mean, double term) {
  mean->sum += isfinite(term) ? term : 0;
  mean->count += isfinite(term) != 0;
}

static json_t *mean_to_json(Mean mean) {
  return mean.count ? json_real(mean.sum / (double)mean.count) : json_null();
}

// The points of a run that count: the first `count`, but for those where the mask, if there is one, is 0.
typedef struct {
  int64_t count, channels;
  const float *mask;
} Points;

static bool counts(Points points, int64_t point, const float *a, const float *b) {
  int64_t i = point * points.channels;
  return (!points.mask || points.mask[point] != 0) && a[i] != MISSING && b[i] != MISSING;
}

// Over the values that both have.
typedef struct {
  double errors, squares, terms;
} Sums;

static Sums sum_squares(const float *got, const float *wanted, Points points) {
  Sums sums = {0};
  for (int64_t point = 0; point < points.count; point++) {
    if (!counts(points, point, got, wanted))
      continue;
    for (int64_t i = point * points.channels; i < (point + 1) * points.channels; i++, sums.terms++) {
      double distance = (double)got[i] - wanted[i];
      sums.errors += distance * distance;
      sums.squares += (double)wanted[i] * wanted[i];
    }
  }
  return sums;
}

// Pearson's, of one channel. Not finite if either side is constant.
static double correlation(const float *a, const float *b, Points points) {
  double sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0, n = 0;
  for (int64_t point = 0, first = -1; point < points.count; point++) {
    if (!counts(points, point, a, b))
      continue;
    int64_t i = point * points.channels;
    first = first < 0 ? i : first;
    double x = (double)a[i] - a[first], y = (double)b[i] - b[first];
    sum_a += x, sum_b += y, n++;
    squares_a += x * x, squares_b += y * y, products += x * y;
  }
  return (products - sum_a * sum_b / n) /
         sqrt((squares_a - sum_a * sum_a / n) * (squares_b - sum_b * sum_b / n));
}

typedef struct {
  const Dataset *truth;
  const Rollout *rollout;
  const Dataset *guess; // NULL for persistence
  int64_t seen;
  Mean relative_l2, mse, mse_in_t, mse_out_t;
  Mean *mse_by_frame, *correlation_by_frame; // for the guess only
} Comparison;

static const float *true_frame(const Comparison *comparison, int64_t run, int64_t shown) {
  const Rollout *rollout = comparison->rollout;
  return run_values(comparison->truth, rollout->request.part, run, shown_frame(rollout, shown).frame);
}

static Points true_points(const Comparison *comparison, int64_t run) {
  const Dataset *truth = comparison->truth;
  int64_t trajectory = run_frame(comparison->rollout->request.part, run, 0).trajectory;
  return (Points){point_count(truth, trajectory), truth->facts.channels,
                  dataset_row(truth, TABLE_MASK, trajectory)};
}

static void compare_run(Comparison *comparison, int64_t run) {
  const Rollout *rollout = comparison->rollout;
  Points points = true_points(comparison, run);
  double errors = 0, squares = 0;
  for (int64_t shown = 0; shown < rollout->shown->len; shown++) {
    const float *wanted = true_frame(comparison, run, shown);
    const float *got = comparison->guess ? dataset_frame(comparison->guess, run, shown)
                                         : true_frame(comparison, run, MIN(shown, rollout->given - 1));
    Sums sums = sum_squares(got, wanted, points);
    double error = sums.errors / sums.terms;
    bool unseen = comparison->seen && shown_frame(rollout, shown).frame >= comparison->seen;
    include(unseen ? &comparison->mse_out_t : &comparison->mse_in_t, error);
    if (shown >= rollout->given) {
      include(&comparison->mse, error);
      errors += sums.errors;
      squares += sums.squares;
    }
    if (!comparison->guess)
      continue;
    include(&comparison->mse_by_frame[shown], error);
    for (int64_t channel = 0; channel < points.channels; channel++)
      include(&comparison->correlation_by_frame[shown], correlation(got + channel, wanted + channel, points));
  }
  include(&comparison->relative_l2, sqrt(errors / squares));
}

double relative_l2_error(const Dataset *truth, const Rollout *rollout, const Forecast *forecast) {
  Comparison comparison = {truth, rollout, .guess = forecast->mean};
  Mean ratio = {0};
  bool has_terms = false;
  for (int64_t run = 0; run < run_count(rollout->request.part); run++) {
    double errors = 0, squares = 0;
    for (int64_t shown = rollout->given; shown < rollout->shown->len; shown++) {
      Sums sums = sum_squares(dataset_frame(forecast->mean, run, shown), true_frame(&comparison, run, shown),
                              true_points(&comparison, run));
      errors += sums.errors;
      squares += sums.squares;
      has_terms |= sums.terms > 0;
    }
    include(&ratio, sqrt(errors / squares));
  }
  return ratio.count ? ratio.sum / (double)ratio.count : has_terms ? 0 : NAN;
}

static void compare(Comparison *comparison, const char *prefix, json_t *figures) {
  for (int64_t run = 0; run < run_count(comparison->rollout->request.part); run++)
    compare_run(comparison, run);
  const char *names[] = {"relative_l2", "mse", "mse_in_t", "mse_out_t"};
  Mean means[] = {comparison->relative_l2, comparison->mse, comparison->mse_in_t, comparison->mse_out_t};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *key = g_strconcat(prefix, names[i], NULL);
    bool all_are_zero = i == 0 && !means[i].count && comparison->mse.count;
    json_object_set_new(figures, key, all_are_zero ? json_real(0) : mean_to_json(means[i]));
  }
}

static double spread_of(const Comparison *comparison, const Dataset *spread) {
  Mean variance = {0};
  for (int64_t run = 0; run < spread->trajectories; run++)
    for (int64_t shown = comparison->rollout->given; shown < spread->frames; shown++) {
      const float *values = dataset_frame(spread, run, shown);
      Sums sums = sum_squares(values, values, true_points(comparison, run));
      include(&variance, sums.squares / sums.terms);
    }
  return sqrt(variance.sum / (double)MAX(variance.count, 1));
}

json_t *measure_errors(const Dataset *truth, const Rollout *rollout, const Forecast *forecast, int64_t seen) {
  int64_t frames = rollout->shown->len;
  g_autofree Mean *errors = g_new0(Mean, frames), *correlations = g_new0(Mean, frames);
  Comparison model = {truth, rollout, forecast->mean, seen, .mse_by_frame = errors, correlations};
  json_t *figures = json_object();
  compare(&model, "", figures);
  compare(&(Comparison){truth, rollout, .seen = seen}, "persistence_", figures);
  if (forecast->spread)
    json_object_set_new(figures, "spread", json_real(spread_of(&model, forecast->spread)));

  json_t *times = json_array(), *by_frame = json_array(), *correlation_by_frame = json_array();
  for (int64_t shown = 0; shown < frames; shown++) {
    json_array_append_new(times, json_real(shown_frame(rollout, shown).time));
    json_array_append_new(by_frame, mean_to_json(errors[shown]));
    json_array_append_new(correlation_by_frame, mean_to_json(correlations[shown]));
  }
  DataPart part = rollout->request.part;
  // clang-format off
  json_object_update_new(figures, json_pack("{s:I, s:I, s:I, s:o, s:o, s:o}",
      "trajectories", (json_int_t)part.trajectories,
      "windows", (json_int_t)part.windows,
      "frames", (json_int_t)(frames - rollout->given),
      "times", times,
      "mse_by_frame", by_frame,
      "correlation_by_frame", correlation_by_frame));
  // clang-format on
  return figures;
}
