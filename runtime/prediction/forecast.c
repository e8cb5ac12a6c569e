#include "runtime/prediction/forecast.h"

#include "runtime/data/gaps.h"
#include "runtime/data/statistics.h"
#include "runtime/prediction/latents.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  Engine *engine;
  const Rollout *rollout;
  const RolloutRequest *request;
  Tally tally;
  Dataset *states; // a run for each member of each run, and a frame for each time of the timeline
  Forecast *forecast;
  int64_t leap; // under way
} Roller;

static void copy_floats(float *to, const float *from, int64_t count) {
  memcpy(to, from, count * sizeof *to);
}

static Source source_of_states(const Roller *roller, const Dataset *states) {
  return source_with_states(source_of(roller->request->given, roller->request->part), states);
}

// Steps count the states after the start, which is step 0.
static bool fail_not_finite(const Roller *roller, int64_t run, int64_t state, double lead_time,
                            GError **error) {
  const RolloutRequest *request = roller->request;
  g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE,
              "%s: the prediction of trajectory %" PRId64 " is not finite at step %" PRId64
              ", a lead time of %g",
              request->given->name, run_frame(request->part, run / request->members, 0).trajectory,
              state + 1 - roller->rollout->given, lead_time);
  return false;
}

// ---- The start

static bool add_noise(const Roller *roller, Dataset *fields, GError **error) {
  const RolloutRequest *request = roller->request;
  int64_t channels = fields->facts.channels;
  g_autofree float *deviations = g_new(float, channels);
  if (!engine_read(roller->engine, DATA_STD, deviations, error))
    return false;
  g_autoptr(GRand) random = g_rand_new_with_seed(request->seed);
  for (int64_t run = 0; run < fields->trajectories; run++) {
    int64_t points =
        point_count(request->given, run_frame(request->part, run / request->members, 0).trajectory);
    for (int64_t frame = 0; frame < roller->rollout->timeline.given; frame++)
      for (int64_t i = 0; i < points * channels; i++)
        dataset_frame(fields, run, frame)[i] +=
            (float)(request->noise * deviations[i % channels] * draw_normal(random));
  }
  return true;
}

static bool copy_given(const Roller *roller, Dataset *fields, GError **error) {
  const RolloutRequest *request = roller->request;
  for (int64_t run = 0; run < fields->trajectories; run++)
    for (int64_t state = 0; state < roller->rollout->timeline.given; state++)
      copy_floats(dataset_frame(fields, run, state),
                  run_values(request->given, request->part, run / request->members,
                             shown_frame(roller->rollout, state).frame),
                  frame_size(fields->facts));
  return request->noise == 0 || add_noise(roller, fields, error);
}

static bool set_given_states(Roller *roller, GError **error) {
  const Rollout *rollout = roller->rollout;
  if (!rollout->encoding)
    return copy_given(roller, roller->states, error);
  const Dataset *given = roller->request->given;
  g_autoptr(Dataset) fields =
      states_create(given->name, roller->states->trajectories, rollout->timeline.given,
                    shape_remove(batch_shape(given->facts, 1), 0), dataset_extent(given), error);
  return fields && copy_given(roller, fields, error) &&
         encode_runs(roller->engine, rollout->encoding, source_of_states(roller, fields), roller->states,
                     &roller->tally, error);
}

static void freeze_other_tokens(const Roller *roller) {
  Shape latent = roller->rollout->state;
  int64_t width = shape_count(latent) / latent.size[0];
  for (int64_t run = 0; run < roller->states->trajectories; run++)
    for (int64_t frame = 1; frame < roller->states->frames; frame++)
      for (int64_t token = 0; token < latent.size[0]; token++)
        if (token != roller->request->token)
          copy_floats(dataset_frame(roller->states, run, frame) + token * width,
                      dataset_frame(roller->states, run, 0) + token * width, width);
}

// ---- Leaps

static int64_t leap_length(const Roller *roller, int64_t leap) {
  return leap_end(&roller->rollout->timeline, leap) - leap_end(&roller->rollout->timeline, leap - 1);
}

// Only a model of any time takes each state of a leap as a sample of its own.
static int64_t samples_per_run(const Roller *roller, int64_t leap) {
  return roller->rollout->dynamics == DYNAMICS_ANY_TIME ? leap_length(roller, leap) : 1;
}

static int64_t repeats_of_leap(const Roller *roller, int64_t leap) {
  return roller->rollout->dynamics == DYNAMICS_STEPS ? leap_length(roller, leap) : 1;
}

static Draw draw_in_leap(void *context, int64_t sample) {
  const Roller *roller = context;
  const Timeline *timeline = &roller->rollout->timeline;
  int64_t start = leap_end(timeline, roller->leap - 1), each = samples_per_run(roller, roller->leap);
  g_assert(each > 0);
  int64_t target = start + 1 + sample % each;
  return (Draw){.sample = {sample / each, start + 1 - timeline->given, target},
                .lead_time = timeline_time(timeline, target) - timeline_time(timeline, start)};
}

static bool keep_states(void *context, int64_t sample, int64_t repeat, const float *values, GError **error) {
  const Roller *roller = context;
  Sample place = draw_in_leap(context, sample).sample;
  int64_t size = frame_size(roller->states->facts);
  int64_t count = roller->rollout->dynamics == DYNAMICS_FRAMES ? leap_length(roller, roller->leap) : 1;
  for (int64_t i = 0, state = place.target + repeat; i < count; i++, state++) {
    if (!all_finite(values + i * size, size))
      return fail_not_finite(roller, place.run, state, timeline_time(&roller->rollout->timeline, state),
                             error);
    copy_floats(dataset_frame(roller->states, place.run, state), values + i * size, size);
  }
  return true;
}

// All leaps of such a model have the same lead times.
static bool write_lead_times(const Roller *roller, GError **error) {
  const Timeline *timeline = &roller->rollout->timeline;
  int64_t count = leap_length(roller, 0);
  g_autofree float *times = g_new(float, count);
  for (int64_t i = 0; i < count; i++)
    times[i] = (float)timeline_time(timeline, timeline->given + i);
  return engine_write(roller->engine, INPUT_LEAD_TIMES, SHAPE(count), times, error);
}

static bool take_leaps(Roller *roller, GError **error) {
  const Rollout *rollout = roller->rollout;
  g_autoptr(Mapper) mapper = mapper_create(roller->engine, rollout->prediction,
                                           source_of_states(roller, roller->states), &roller->tally, error);
  if (!mapper || (rollout->dynamics == DYNAMICS_FRAMES && !write_lead_times(roller, error)))
    return false;
  for (roller->leap = 0; roller->leap < rollout->timeline.ends->len; roller->leap++) {
    Job job = {roller->states->trajectories * samples_per_run(roller, roller->leap),
               repeats_of_leap(roller, roller->leap), draw_in_leap, keep_states, roller};
    if (!mapper_run(mapper, &job, error))
      return false;
  }
  return true;
}

// ---- Results

static Draw draw_shown(void *context, int64_t sample) {
  const Rollout *rollout = ((const Roller *)context)->rollout;
  int64_t frames = rollout->shown->len;
  return (Draw){.sample = {sample / frames, shown_frame(rollout, sample % frames).state, sample % frames}};
}

// Welford's update. The spread holds the sum of squares until the last member.
static void add_member(float *mean, float *spread, const float *values, int64_t count, int64_t member,
                       int64_t members) {
  for (int64_t i = 0; i < count; i++) {
    if (values[i] == MISSING) {
      mean[i] = spread[i] = MISSING;
      continue;
    }
    float change = values[i] - mean[i];
    mean[i] += change / (float)(member + 1);
    spread[i] += change * (values[i] - mean[i]);
    if (member == members - 1)
      spread[i] = sqrtf(spread[i] / (float)member);
  }
}

static bool keep_field(void *context, int64_t sample, G_GNUC_UNUSED int64_t repeat, const float *values,
                       GError **error) {
  const Roller *roller = context;
  const Forecast *forecast = roller->forecast;
  Sample place = draw_shown(context, sample).sample;
  int64_t members = roller->request->members, run = place.run / members,
          size = frame_size(forecast->mean->facts);
  const double *times = forecast->mean->times;
  if (roller->rollout->decoding && !all_finite(values, size))
    return fail_not_finite(roller, place.run, place.first,
                           times[place.target] - times[roller->rollout->given - 1], error);
  float *mean = dataset_frame(forecast->mean, run, place.target);
  if (forecast->spread)
    add_member(mean, dataset_frame(forecast->spread, run, place.target), values, size, place.run % members,
               members);
  else
    copy_floats(mean, values, size);
  if (forecast->latent && place.run % members == 0)
    copy_floats(dataset_frame(forecast->latent, run, place.target),
                dataset_frame(roller->states, place.run, place.first), frame_size(roller->states->facts));
  return true;
}

static bool keep_results(Roller *roller, GError **error) {
  const Rollout *rollout = roller->rollout;
  Job job = {roller->states->trajectories * rollout->shown->len, 1, draw_shown, keep_field, roller};
  if (rollout->decoding) {
    const Dataset *results = roller->forecast->mean;
    Source source = source_with_states(source_of(results, dataset_whole(results)), roller->states);
    g_autoptr(Mapper) mapper =
        mapper_create(roller->engine, rollout->decoding, source, &roller->tally, error);
    return mapper && mapper_run(mapper, &job, error);
  }
  for (int64_t sample = 0; sample < job.samples; sample++) {
    Sample place = draw_shown(roller, sample).sample;
    if (!keep_field(roller, sample, 0, dataset_frame(roller->states, place.run, place.first), error))
      return false;
  }
  return true;
}

static void drop_frame(Dataset *results, int64_t run, int64_t frame) {
  for (int64_t i = 0, count = results ? frame_size(results->facts) : 0; i < count; i++)
    dataset_frame(results, run, frame)[i] = MISSING;
}

// What was made from a frame that is missing wholly is missing too.
static void drop_baseless(const Roller *roller) {
  const Rollout *rollout = roller->rollout;
  const RolloutRequest *request = roller->request;
  Forecast *forecast = roller->forecast;
  for (int64_t run = 0; request->given->facts.has_dropouts && run < forecast->mean->trajectories; run++)
    for (int64_t shown = 0; shown < forecast->mean->frames; shown++) {
      int64_t base = request->kind == ROLLOUT_FORECAST ? MIN(shown, rollout->given - 1) : shown;
      if (has_a_point(request->given, request->part, run, shown_frame(rollout, base).frame))
        continue;
      drop_frame(forecast->mean, run, shown);
      drop_frame(forecast->spread, run, shown);
    }
}

static Dataset *create_fields(const Rollout *rollout, GError **error) {
  const RolloutRequest *request = &rollout->request;
  Dataset *fields = dataset_create(request->given->name, run_count(request->part), rollout->shown->len,
                                   rollout_result_facts(rollout), dataset_extent(request->given), error);
  if (!fields)
    return NULL;
  for (int64_t frame = 0; frame < fields->frames; frame++)
    fields->times[frame] = shown_frame(rollout, frame).time;
  dataset_copy_time_units(fields, request->given);
  dataset_copy_cases(fields, request->query ? request->query : request->given, request->given, request->part);
  return fields;
}

static bool allocate(Roller *roller, GError **error) {
  const Rollout *rollout = roller->rollout;
  const RolloutRequest *request = roller->request;
  Forecast *forecast = roller->forecast;
  const char *name = request->given->name;
  DataExtent extent = dataset_extent(request->given);
  int64_t runs = run_count(request->part);
  int64_t states = rollout->prediction ? rollout->timeline.times->len : rollout->timeline.given;
  return (roller->states =
              states_create(name, runs * request->members, states, rollout->state, extent, error)) &&
         (forecast->mean = create_fields(rollout, error)) &&
         (request->members == 1 || (forecast->spread = create_fields(rollout, error))) &&
         (!rollout->encoding ||
          (forecast->latent = states_create(name, runs, rollout->shown->len, rollout->state, extent, error)));
}

static int64_t count_results(const Roller *roller) {
  const Rollout *rollout = roller->rollout;
  int64_t each = rollout->encoding ? rollout->timeline.given + rollout->shown->len : 0;
  for (int64_t leap = 0; rollout->prediction && leap < rollout->timeline.ends->len; leap++)
    each += samples_per_run(roller, leap) * repeats_of_leap(roller, leap);
  return each * roller->states->trajectories;
}

static bool run(Roller *roller, GError **error) {
  roller->tally.total = count_results(roller);
  if (!engine_start_clock(roller->engine, 1, roller->request->seed, error) ||
      !set_given_states(roller, error))
    return false;
  if (roller->request->kind == ROLLOUT_PERTURBATION)
    freeze_other_tokens(roller);
  if ((roller->rollout->prediction && !take_leaps(roller, error)) || !keep_results(roller, error))
    return false;
  drop_baseless(roller);
  return true;
}

bool roll_out(Engine *engine, const Rollout *rollout, Tally tally, Forecast *forecast, GError **error) {
  Roller roller = {engine, rollout, &rollout->request, tally, .forecast = forecast};
  bool done = allocate(&roller, error) && run(&roller, error);
  g_clear_pointer(&roller.states, dataset_destroy);
  return done;
}

void forecast_clear(Forecast *forecast) {
  g_clear_pointer(&forecast->mean, dataset_destroy);
  g_clear_pointer(&forecast->spread, dataset_destroy);
  g_clear_pointer(&forecast->latent, dataset_destroy);
}
