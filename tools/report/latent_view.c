#include "tools/report/latent_view.h"

#include "runtime/prediction/latents.h"
#include "tools/report/gallery.h"
#include "tools/report/samples.h"

#include <string.h>

// Each frame is decoded once for each token, so planes get few.
enum { LATENT_VALUES = 300000, MOST_TOKENS = 8, MOST_NUMBERS = 8, LINE_FRAMES = 48, PLANE_FRAMES = 12 };

typedef struct {
  Engine *engine;
  const Rollout *rollout;
  const Film *film;
  int64_t tokens, width; // those that are shown, and the numbers in each
  Dataset *encoded;      // one run, with the film's frames
  double *decoded;       // [tokens, channels, frames, points]
  Tally tally;
} Probe;

static int64_t token_number(const Probe *probe, int64_t token) {
  return token * probe->rollout->state.size[0] / probe->tokens;
}

static DataPart part_of_run(DataPart part, int64_t run) {
  FrameIndex start = run_frame(part, run, 0);
  return (DataPart){start.trajectory, 1, start.frame, part.frames, 1, part.stride};
}

static Dataset *create_states(const Probe *probe, int64_t frames, Shape state, GError **error) {
  const Dataset *given = probe->rollout->request.given;
  return states_create(given->name, 1, frames, state, dataset_extent(given), error);
}

// ---- Encoding the truth

static Draw draw_true_frame(void *context, int64_t frame) {
  const Probe *probe = context;
  return (Draw){.sample = {.first = shown_frame(probe->rollout, film_frame(probe->film, frame)).frame}};
}

static bool keep_encoded(void *context, int64_t frame, G_GNUC_UNUSED int64_t repeat, const float *values,
                         G_GNUC_UNUSED GError **error) {
  const Dataset *encoded = ((const Probe *)context)->encoded;
  memcpy(dataset_frame(encoded, 0, frame), values, frame_size(encoded->facts) * sizeof *values);
  return true;
}

static bool encode_truth(Probe *probe, GError **error) {
  const RolloutRequest *request = &probe->rollout->request;
  Source source = source_of(request->given, part_of_run(request->part, probe->film->run));
  g_autoptr(Mapper) mapper =
      mapper_create(probe->engine, probe->rollout->encoding, source, &probe->tally, error);
  return mapper &&
         mapper_run(mapper, &(Job){probe->film->frames, 1, draw_true_frame, keep_encoded, probe}, error);
}

// ---- Decoding with one token moved

static double *decoded_frames(const Probe *probe, int64_t token, int64_t channel) {
  const Film *film = probe->film;
  return probe->decoded + (token * film->channels + channel) * film->frames * film->cutout.points->len;
}

static Draw draw_in_turn(G_GNUC_UNUSED void *context, int64_t sample) {
  return (Draw){.sample = {.first = sample}};
}

static bool keep_decoded(void *context, int64_t sample, G_GNUC_UNUSED int64_t repeat, const float *values,
                         G_GNUC_UNUSED GError **error) {
  const Probe *probe = context;
  const Film *film = probe->film;
  Field field = true_field(film->outcome, (FieldIndex){.run = film->run});
  for (int64_t channel = 0; channel < film->channels; channel++) {
    field.values = values + channel;
    cutout_take(&film->cutout, field,
                decoded_frames(probe, sample / film->frames, channel) +
                    sample % film->frames * film->cutout.points->len);
  }
  return true;
}

static bool decode_perturbed(Probe *probe, GError **error) {
  const Film *film = probe->film;
  int64_t samples = probe->tokens * film->frames;
  g_autoptr(Dataset) states = create_states(probe, samples, probe->rollout->state, error);
  if (!states)
    return false;
  for (int64_t sample = 0; sample < samples; sample++) {
    float *state = dataset_frame(states, 0, sample);
    int64_t offset = token_number(probe, sample / film->frames) * probe->width;
    memcpy(state, dataset_frame(probe->encoded, 0, 0), frame_size(states->facts) * sizeof *state);
    memcpy(state + offset, dataset_frame(probe->encoded, 0, sample % film->frames) + offset,
           probe->width * sizeof *state);
  }
  const Dataset *results = film->outcome->forecast->mean;
  Source source =
      source_with_states(source_of(results, part_of_run(dataset_whole(results), film->run)), states);
  g_autoptr(Mapper) mapper =
      mapper_create(probe->engine, probe->rollout->decoding, source, &probe->tally, error);
  return mapper && mapper_run(mapper, &(Job){samples, 1, draw_in_turn, keep_decoded, probe}, error);
}

// ---- For the page

// From the first frame, in which the token is still its own. It uses up what was decoded.
static json_t *list_changes(const Probe *probe, int64_t token) {
  const Film *film = probe->film;
  int64_t points = film->cutout.points->len;
  json_t *changes = json_array();
  for (int64_t channel = 0; channel < film->channels; channel++) {
    double *values = decoded_frames(probe, token, channel);
    for (int64_t i = film->frames * points - 1; i >= 0; i--)
      values[i] -= values[i % points];
    json_array_append_new(changes, encode_layer(values, film->frames, points));
  }
  return changes;
}

static json_t *describe_token(const Probe *probe, int64_t token) {
  const Film *film = probe->film;
  const Dataset *latent = film->outcome->forecast->latent;
  int64_t numbers = MIN(probe->width, MOST_NUMBERS), offset = token_number(probe, token) * probe->width;
  double predicted[MOST_NUMBERS * LINE_FRAMES], encoded[MOST_NUMBERS * LINE_FRAMES];
  for (int64_t frame = 0; frame < film->frames; frame++)
    for (int64_t i = 0; i < numbers; i++) {
      predicted[i * film->frames + frame] =
          dataset_frame(latent, film->run, film_frame(film, frame))[offset + i];
      encoded[i * film->frames + frame] = dataset_frame(probe->encoded, 0, frame)[offset + i];
    }
  return json_pack("{s:I, s:o, s:o, s:o}", "number", (json_int_t)token_number(probe, token), "predicted",
                   encode_layer(predicted, numbers, film->frames), "encoded",
                   encode_layer(encoded, numbers, film->frames), "changes", list_changes(probe, token));
}

json_t *picture_latent(Engine *engine, const Outcome *outcome, int64_t run, GError **error) {
  Shape state = outcome->rollout->state;
  int64_t tokens = MIN(state.size[0], MOST_TOKENS);
  g_auto(Film) film = film_plan(outcome, run, LATENT_VALUES / tokens,
                                space_dimensions(outcome->truth->facts) == 1 ? LINE_FRAMES : PLANE_FRAMES);
  g_autofree double *decoded = g_new0(double, tokens *film.channels *film.frames *film.cutout.points->len);
  Probe probe = {
      engine, outcome->rollout, &film, tokens, shape_count(state) / state.size[0], .decoded = decoded};
  g_autoptr(Dataset) encoded = probe.encoded = create_states(&probe, film.frames, state, error);
  if (!encoded || !encode_truth(&probe, error) || !decode_perturbed(&probe, error))
    return NULL;
  json_t *described = film_describe(&film), *list = json_array();
  for (int64_t token = 0; token < tokens; token++)
    json_array_append_new(list, describe_token(&probe, token));
  json_object_update_new(described, json_pack("{s:o, s:o}", "shape", shape_to_json(state), "tokens", list));
  return described;
}
