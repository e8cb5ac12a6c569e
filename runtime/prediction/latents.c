#include "runtime/prediction/latents.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Dataset *states_create(const char *name, int64_t runs, int64_t frames, Shape state, DataExtent extent,
                       GError **error) {
  DataFacts facts = {.grid = shape_remove(state, state.rank - 1), .channels = state.size[state.rank - 1]};
  return dataset_create(name, runs, frames, facts, extent, error);
}

bool all_finite(const float *values, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!isfinite(values[i]))
      return false;
  return true;
}

typedef struct {
  Source source;
  Dataset *latents;
} Encoding;

static Draw draw_frame(void *context, int64_t sample) {
  int64_t frames = ((const Encoding *)context)->source.part.frames;
  return (Draw){.sample = {.run = sample / frames, .first = sample % frames}};
}

static bool keep_latent(void *context, int64_t sample, G_GNUC_UNUSED int64_t repeat, const float *values,
                        GError **error) {
  const Encoding *encoding = context;
  Sample place = draw_frame(context, sample).sample;
  int64_t size = frame_size(encoding->latents->facts);
  memcpy(dataset_frame(encoding->latents, place.run, place.first), values, size * sizeof *values);
  const Source *source = &encoding->source;
  return all_finite(values, size) ||
         fail_with(error, "%s: an encoding of trajectory %" PRId64 " is not finite", source->cases->name,
                   run_frame(source->case_part, place.run / source->copies, 0).trajectory);
}

bool encode_runs(Engine *engine, const Graph *encoding, Source source, Dataset *latents, Tally *tally,
                 GError **error) {
  g_autoptr(Mapper) mapper = mapper_create(engine, encoding, source, tally, error);
  Job job = {run_count(source.part) * source.part.frames, 1, draw_frame, keep_latent,
             &(Encoding){source, latents}};
  return mapper && mapper_run(mapper, &job, error);
}
