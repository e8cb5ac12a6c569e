// Threads examine the fields of a block of frames, and one then adds up what they found, in order.
#include "runtime/prediction/metrics.h"

#include "compiler/print/page.h"
#include "runtime/device/cpu/pool.h"
#include "runtime/files/json.h"
#include "runtime/prediction/spectra.h"

#include <stdatomic.h>

typedef enum { MODEL, PERSISTENCE, GUESSES } Guess;

// clang-format off
typedef enum {
  RELATIVE_L2, MSE, VRMSE, MAX_ERROR, CORRELATION, MEAN_DRIFT, MSE_LOW, MSE_MIDDLE, MSE_HIGH, SPREAD, METRICS
} Metric;
static const char *const KEYS[METRICS] = {
  "relative_l2", "mse", "vrmse", "max_error", "correlation", "mean_drift", "mse_low", "mse_middle", "mse_high",
  "spread"};
// clang-format on

// Of the terms that exist.
typedef struct {
  double sum, largest;
  int64_t count;
} Terms;

static void include(Terms *terms, double term) {
  if (isfinite(term))
    *terms = (Terms){terms->sum + term, MAX(terms->largest, term), terms->count + 1};
}

static double mean_of(Terms terms) {
  return terms.count ? terms.sum / (double)terms.count : NAN;
}

typedef struct {
  double errors, squares;
} Norms;

static void add_norms(Norms *norms, Norms more) {
  *norms = (Norms){norms->errors + more.errors, norms->squares + more.squares};
}

static double relative_error(Norms norms) {
  return sqrt(norms.errors / norms.squares);
}

static double overall_relative_error(Terms ratios, bool has_points) {
  return !ratios.count && has_points ? 0 : mean_of(ratios);
}

double relative_l2_error(const Dataset *truth, const Rollout *rollout, const Forecast *forecast) {
  Outcome outcome = {truth, rollout, forecast};
  Terms ratios = {0};
  bool has_points = false;
  for (int64_t run = 0; run < run_count(rollout->request.part); run++) {
    Norms norms = {0};
    for (int64_t shown = rollout->given; shown < rollout->shown->len; shown++)
      for (int64_t channel = 0; channel < truth->facts.channels; channel++) {
        FieldIndex index = {run, shown, channel};
        Moments moments = sum_moments(predicted_field(&outcome, index), true_field(&outcome, index));
        add_norms(&norms, (Norms){moments.errors, moments.squares});
        has_points |= moments.points > 0;
      }
    include(&ratios, relative_error(norms));
  }
  return overall_relative_error(ratios, has_points);
}

// What is known of one guess at one field, or at all of them together.
typedef struct {
  Terms overall[METRICS], mse_in_t, mse_out_t;
  Terms (*by_frame)[METRICS];
  Norms of_frame, of_run; // under way
  json_t *by_run;         // of relative_l2, if it is wanted
} Score;

typedef struct {
  Norms norms;
  double terms[METRICS];
} Finding;

typedef struct {
  const Outcome *outcome;
  int64_t seen, frames, channels;
  const Spectra *spectra;
  Score (*scores)[GUESSES]; // for each channel, and then for all
  // The block under way. Fields are numbered by run, frame and channel.
  int64_t first, count;
  atomic_int_fast64_t claimed;
  Finding (*findings)[GUESSES];
  Twin *rooms; // for each worker
} Scoring;

static FieldIndex field_in_block(const Scoring *scoring, int64_t place) {
  int64_t number = scoring->first + place, frame = number / scoring->channels;
  return (FieldIndex){frame / scoring->frames, frame % scoring->frames, number % scoring->channels};
}

// ---- One field

static Finding finding_of(const Miss *miss) {
  const double variance_floor = 1e-7; // as in The Well
  Moments sums = miss->moments;
  double mse = sums.errors / sums.points;
  return (Finding){{sums.errors, sums.squares},
                   {[MSE] = mse,
                    [VRMSE] = sqrt(mse / (sums.true_scatter / (sums.points - 1) + variance_floor)),
                    [MAX_ERROR] = sums.largest_error,
                    [CORRELATION] = sums.products / sqrt(sums.guess_scatter * sums.true_scatter),
                    [MEAN_DRIFT] = fabs(sums.guess_mean - sums.true_mean),
                    [MSE_LOW] = miss->band_errors[0],
                    [MSE_MIDDLE] = miss->band_errors[1],
                    [MSE_HIGH] = miss->band_errors[2],
                    [SPREAD] = NAN}};
}

static void examine(const Scoring *scoring, FieldIndex index, int worker, Finding findings[GUESSES]) {
  const Outcome *outcome = scoring->outcome;
  Field truth = true_field(outcome, index);
  Field guesses[] = {predicted_field(outcome, index), persistent_field(outcome, index)};
  Miss misses[GUESSES];
  for (Guess guess = 0; guess < GUESSES; guess++)
    misses[guess] = (Miss){guesses[guess], truth, sum_moments(guesses[guess], truth), {NAN, NAN, NAN}};
  if (scoring->spectra)
    split_into_bands(scoring->spectra, misses, scoring->rooms + worker * spectra_room(scoring->spectra));
  for (Guess guess = 0; guess < GUESSES; guess++)
    findings[guess] = finding_of(&misses[guess]);
  if (outcome->forecast->spread) {
    Field spread = spread_field(outcome, index);
    Moments moments = sum_moments(spread, spread);
    findings[MODEL].terms[SPREAD] = moments.squares / moments.points;
  }
}

static void examine_block(void *context, int worker) {
  Scoring *scoring = context;
  for (int64_t place; (place = atomic_fetch_add(&scoring->claimed, 1)) < scoring->count;)
    examine(scoring, field_in_block(scoring, place), worker, scoring->findings[place]);
}

// ---- Adding up

static bool is_predicted(const Scoring *scoring, int64_t shown) {
  return shown >= scoring->outcome->rollout->given;
}

static void add_finding(const Scoring *scoring, Score *score, int64_t shown, const Finding *finding) {
  add_norms(&score->of_frame, finding->norms);
  for (Metric metric = RELATIVE_L2 + 1; metric < METRICS; metric++) {
    include(&score->by_frame[shown][metric], finding->terms[metric]);
    if (is_predicted(scoring, shown))
      include(&score->overall[metric], finding->terms[metric]);
  }
  bool unseen = scoring->seen && shown_frame(scoring->outcome->rollout, shown).frame >= scoring->seen;
  include(unseen ? &score->mse_out_t : &score->mse_in_t, finding->terms[MSE]);
}

static void end_frame(const Scoring *scoring, Score *score, int64_t shown) {
  include(&score->by_frame[shown][RELATIVE_L2], relative_error(score->of_frame));
  if (is_predicted(scoring, shown))
    add_norms(&score->of_run, score->of_frame);
  score->of_frame = (Norms){0};
  if (shown == scoring->frames - 1) {
    include(&score->overall[RELATIVE_L2], relative_error(score->of_run));
    if (score->by_run)
      json_array_append_new(score->by_run, number_or_null(relative_error(score->of_run)));
    score->of_run = (Norms){0};
  }
}

static void add_block(const Scoring *scoring) {
  for (int64_t place = 0; place < scoring->count; place++) {
    FieldIndex index = field_in_block(scoring, place);
    for (Guess guess = 0; guess < GUESSES; guess++) {
      Score *own = &scoring->scores[index.channel][guess], *all = &scoring->scores[scoring->channels][guess];
      add_finding(scoring, own, index.shown, &scoring->findings[place][guess]);
      add_finding(scoring, all, index.shown, &scoring->findings[place][guess]);
      end_frame(scoring, own, index.shown);
      if (index.channel == scoring->channels - 1)
        end_frame(scoring, all, index.shown);
    }
  }
}

static bool score_fields(Scoring *scoring, int threads, GError **error) {
  enum { BLOCK = 2048, MOST_ROOM = 128 << 20 };
  int64_t fields = run_count(scoring->outcome->rollout->request.part) * scoring->frames * scoring->channels;
  int64_t room = scoring->spectra ? spectra_room(scoring->spectra) : 1;
  int workers = (int)CLAMP(MOST_ROOM / (room * (int64_t)sizeof(Twin)), 1, threads);
  Pool *pool = pool_create(workers, error);
  if (!pool)
    return false;
  g_autofree Twin *rooms = scoring->rooms = g_new(Twin, workers * room);
  g_autofree void *findings = scoring->findings = g_malloc_n(BLOCK, sizeof *scoring->findings);
  for (; scoring->first < fields; scoring->first += BLOCK) {
    scoring->count = MIN(BLOCK, fields - scoring->first);
    scoring->claimed = 0;
    pool_run(pool, examine_block, scoring);
    add_block(scoring);
  }
  pool_destroy(pool);
  return true;
}

// ---- The figures

static double settle(Terms terms, Metric metric) {
  return metric == MAX_ERROR && terms.count ? terms.largest
         : metric == SPREAD                 ? sqrt(mean_of(terms))
                                            : mean_of(terms);
}

static bool applies(const Scoring *scoring, Metric metric, Guess guess) {
  return metric == SPREAD ? guess == MODEL && scoring->outcome->forecast->spread
                          : metric < MSE_LOW || scoring->spectra;
}

static void set_figure(json_t *figures, Guess guess, const char *name, const char *suffix, json_t *value) {
  g_autofree char *key = g_strconcat(guess == PERSISTENCE ? "persistence_" : "", name, suffix, NULL);
  json_object_set_new(figures, key, value);
}

static void set_totals(const Scoring *scoring, const Score scores[GUESSES], json_t *figures) {
  for (Guess guess = 0; guess < GUESSES; guess++) {
    for (Metric metric = 0; metric < METRICS; metric++)
      if (applies(scoring, metric, guess))
        set_figure(figures, guess, KEYS[metric], "",
                   number_or_null(settle(scores[guess].overall[metric], metric)));
    set_figure(figures, guess, KEYS[MSE], "_in_t", number_or_null(mean_of(scores[guess].mse_in_t)));
    set_figure(figures, guess, KEYS[MSE], "_out_t", number_or_null(mean_of(scores[guess].mse_out_t)));
  }
}

static void set_series(const Scoring *scoring, const Score scores[GUESSES], json_t *figures) {
  for (Guess guess = 0; guess < GUESSES; guess++)
    for (Metric metric = 0; metric < METRICS; metric++) {
      if (!applies(scoring, metric, guess))
        continue;
      json_t *series = json_array();
      for (int64_t shown = 0; shown < scoring->frames; shown++)
        json_array_append_new(series, number_or_null(settle(scores[guess].by_frame[shown][metric], metric)));
      set_figure(figures, guess, KEYS[metric], "_by_frame", series);
    }
}

static void set_text(json_t *figures, const char *key, const char *text) {
  if (text)
    json_object_set_new(figures, key, json_of_bytes(text));
}

static json_t *list_fields(const Scoring *scoring) {
  const Dataset *truth = scoring->outcome->truth;
  json_t *fields = json_array();
  for (int64_t channel = 0; channel < scoring->channels; channel++) {
    g_autofree char *name = channel_name(truth, channel);
    json_t *figures = json_object();
    set_text(figures, "name", name);
    set_text(figures, "units", truth->provenance ? truth->provenance->units->pdata[channel] : NULL);
    set_totals(scoring, scoring->scores[channel], figures);
    set_series(scoring, scoring->scores[channel], figures);
    if (scoring->spectra)
      json_object_update_new(figures, measure_spectra(scoring->spectra, channel));
    json_array_append_new(fields, figures);
  }
  return fields;
}

static json_t *describe_runs(const Rollout *rollout) {
  json_t *times = json_array();
  for (int64_t shown = 0; shown < rollout->shown->len; shown++)
    json_array_append_new(times, json_real(shown_frame(rollout, shown).time));
  DataPart part = rollout->request.part;
  return json_pack("{s:I, s:I, s:I, s:o}", "trajectories", (json_int_t)part.trajectories, "windows",
                   (json_int_t)part.windows, "frames", (json_int_t)(rollout->shown->len - rollout->given),
                   "times", times);
}

static json_t *list_figures(const Scoring *scoring) {
  const Score *all = scoring->scores[scoring->channels];
  json_t *figures = json_object();
  set_totals(scoring, all, figures);
  for (Guess guess = 0; guess < GUESSES; guess++) {
    const Terms *overall = all[guess].overall;
    set_figure(figures, guess, KEYS[RELATIVE_L2], "",
               number_or_null(overall_relative_error(overall[RELATIVE_L2], overall[MSE].count)));
  }
  json_object_update_new(figures, describe_runs(scoring->outcome->rollout));
  set_text(figures, "time_units", scoring->outcome->truth->time_units);
  set_series(scoring, all, figures);
  json_object_set(figures, "relative_l2_by_run", all[MODEL].by_run);
  if (scoring->spectra)
    json_object_update_new(figures, describe_spectra(scoring->spectra));
  json_object_set_new(figures, "fields", list_fields(scoring));
  return figures;
}

json_t *measure_errors(const Outcome *outcome, int64_t seen, int threads, GError **error) {
  int64_t frames = outcome->rollout->shown->len, channels = outcome->truth->facts.channels;
  int64_t count = (channels + 1) * GUESSES;
  g_autoptr(Spectra) spectra = spectra_create(outcome);
  g_autofree Score *scores = g_new0(Score, count);
  g_autofree Terms *series = g_new0(Terms, count * frames * METRICS);
  for (int64_t i = 0; i < count; i++)
    scores[i].by_frame = (Terms(*)[METRICS])series + i * frames;
  g_autoptr(JsonValue) by_run = scores[channels * GUESSES + MODEL].by_run = json_array();
  Scoring scoring = {outcome, seen, frames, channels, spectra, .scores = (Score(*)[GUESSES])scores};
  return score_fields(&scoring, threads, error) ? list_figures(&scoring) : NULL;
}
