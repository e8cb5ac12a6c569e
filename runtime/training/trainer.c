#include "runtime/training/trainer.h"

#include "runtime/channel.h"
#include "runtime/data/gaps.h"
#include "runtime/feeding/batch.h"
#include "runtime/feeding/resident.h"
#include "runtime/feeding/stream.h"
#include "runtime/prediction/latents.h"
#include "runtime/training/data_variables.h"
#include "runtime/training/order.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct Trainer {
  Engine *engine;
  Cluster *cluster;
  Joint *joint;
  BatchShare share;
  const PlannedStage *stage;
  TrainingWatch watch;
  Source source;
  Dataset *latents;       // of the training data, if the stage encodes it
  TensorSet *encoder;     // the ENCODER_* of those latents
  Draw *draws;            // of the latest step
  ResidentData *resident; // if the device gathers the batches,
  Stream *stream;         // or this if they come from disk,
  Batch *batch;           // or else this
  Channel *losses;
  int64_t seed, first_step, length;
  int64_t steps_started; // since the first
  int64_t steps_done;    // of the stage
};

// So that their statistics leave them out.
static void drop_empty_frames(Dataset *latents, Source source) {
  for (int64_t run = 0; source.cases->facts.has_dropouts && run < latents->trajectories; run++)
    for (int64_t frame = 0; frame < latents->frames; frame++) {
      int64_t count =
          has_a_point(source.cases, source.case_part, run, frame) ? 0 : frame_size(latents->facts);
      for (int64_t i = 0; i < count; i++)
        dataset_frame(latents, run, frame)[i] = MISSING;
    }
}

static bool encode_data(Trainer *trainer, const TrainingPlan *plan, GError **error) {
  Engine *engine = trainer->engine;
  DataUse use = plan->facts.use;
  Tally tally = trainer->watch.encoding;
  tally.total = use.runs * use.frames;
  trainer->latents = states_create("the encoded data", use.runs, use.frames, use.latent, DATA_VALUES, error);
  if (!trainer->latents || !engine_start_clock(engine, 1, trainer->seed, error) ||
      !encode_runs(engine, plan->encoding, trainer->source, trainer->latents, &tally, error))
    return false;
  drop_empty_frames(trainer->latents, trainer->source);
  if (trainer->stage->sampler.encoded)
    trainer->source = source_with_states(trainer->source, trainer->latents);
  return write_encoded_statistics(engine, trainer->latents, error);
}

// Fields need a point in common, for their mask. Latents need only have been made from something.
static bool is_usable(const Trainer *trainer, int64_t number) {
  const Dataset *cases = trainer->source.cases;
  if (!cases->facts.has_dropouts)
    return true;
  const Sampler *sampler = &trainer->stage->sampler;
  Sample sample = sampler_sample(sampler, number);
  FrameIndex origin = run_frame(trainer->source.case_part, sample.run, 0);
  g_autofree int64_t *frames = g_new(int64_t, sampler->length + 1);
  for (int64_t i = 0; i <= sampler->length; i++) {
    frames[i] = origin.frame + (i < sampler->length ? sample.first + i * sampler->spacing : sample.target);
    if (!share_a_point(cases, origin.trajectory, &frames[i], 1))
      return false;
  }
  return sampler->encoded || share_a_point(cases, origin.trajectory, frames, sampler->length + 1);
}

static bool check_usable(const Trainer *trainer, GError **error) {
  for (int64_t number = 0; number < trainer->stage->sampler.count; number++)
    if (is_usable(trainer, number))
      return true;
  return fail_with(
      error,
      "%s: so many values are missing that no sample of `%s` has a point in all its frames; draw "
      "fewer frames at once, as in runs.windows(2), or other ones",
      trainer->source.cases->name, trainer->stage->name);
}

// The position counts this rank's samples from its first step. A sample that is of no use gives its place to
// one from another order.
static Draw draw(const void *context, int64_t position) {
  const Trainer *trainer = context;
  BatchShare share = trainer->share;
  position =
      (trainer->first_step + position / share.count) * share.batch + share.first + position % share.count;
  const Sampler *sampler = &trainer->stage->sampler;
  int64_t number = draw_number(sampler, trainer->seed, position);
  for (uint64_t order = 1; !is_usable(trainer, number); order++)
    number = draw_number(sampler, trainer->seed + (order << 32), position);
  Sample sample = sampler_sample(sampler, number);
  const double *times =
      trainer->source.cases->times + run_frame(trainer->source.case_part, sample.run, 0).frame;
  return (Draw){sample, times[sample.target] - times[sample.first + sampler->length - 1], number};
}

// After the step has its memory, since the data set may only take what is left.
static bool connect_data(Trainer *trainer, GError **error) {
  Engine *engine = trainer->engine;
  trainer->source.spacing = trainer->stage->sampler.spacing;
  Gathers gathers = list_gathers(joint_graph(trainer->joint), trainer->source);
  trainer->share = joint_share(trainer->joint);
  trainer->draws = g_new(Draw, gathers.batch);
  if (!(trainer->losses = channel_create(engine, OUTPUT_LOSS, SCALAR_SHAPE, TO_HOST, error)))
    return false;
  if (resident_data_suits(engine, &gathers))
    return (trainer->resident = resident_data_create(engine, &gathers, error));
  if (stream_suits(&gathers))
    return (trainer->stream = stream_create(engine, &gathers, draw, trainer, error));
  return (trainer->batch = batch_create(engine, &gathers, error));
}

static void disconnect_data(Trainer *trainer) {
  g_clear_pointer(&trainer->stream, stream_destroy);
  g_clear_pointer(&trainer->resident, resident_data_destroy);
  g_clear_pointer(&trainer->batch, batch_destroy);
  g_clear_pointer(&trainer->losses, channel_destroy);
  g_clear_pointer(&trainer->draws, g_free);
}

// ---- Beginning, or going on

// A stage that trains its own encoder goes on with the latents that it began with.
static bool restore_encoder(Engine *engine, const TensorSet *tensors, GError **error) {
  for (int i = 0; i < tensors->tensors.count; i++) {
    const HostTensor *tensor = &tensors->tensors.items[i];
    if (g_str_has_prefix(tensor->name, ENCODER_PREFIX PARAMETER_PREFIX) &&
        !engine_write(engine, tensor->name + strlen(ENCODER_PREFIX), tensor->shape, tensor->values, error))
      return false;
  }
  return true;
}

static bool remember_encoder(Trainer *trainer, const Graph *encoding, GError **error) {
  for (int i = 0; i < encoding->variables.count; i++) {
    const Variable *used = &encoding->variables.items[i],
                   *trained = graph_variable(trainer->stage->step, used->name);
    if (used->role != ROLE_PARAMETER || !trained || trained->next == NO_NODE)
      continue;
    g_autofree char *name = g_strconcat(ENCODER_PREFIX, used->name, NULL);
    if (!engine_read(trainer->engine, used->name, tensors_add(trainer->encoder, name, used->shape), error))
      return false;
  }
  return true;
}

static bool restore_state(Engine *engine, Snapshot start, GError **error) {
  g_auto(GStrv) names = engine_names(engine, STATE_PREFIX);
  for (char **name = names; *name; name++)
    if (!tensors_find(start.tensors, *name))
      return fail_with(error, "the checkpoint lacks `%s`", *name);
  return tensors_send(start.tensors, STATE_PREFIX, engine, error) &&
         tensors_send(start.tensors, PARAMETER_PREFIX, engine, error) &&
         engine_write_scalar(engine, CLOCK_STEP, (double)start.position.step, error);
}

bool trainer_fetch_state(const Trainer *trainer, TensorSet *set, GError **error) {
  tensors_copy(set, "", trainer->encoder, "");
  return tensors_fetch(set, PARAMETER_PREFIX, trainer->engine, error) &&
         tensors_fetch(set, STATE_PREFIX, trainer->engine, error);
}

bool trainer_set_length(Trainer *trainer, int64_t steps, GError **error) {
  trainer->length = steps;
  return engine_write_scalar(trainer->engine, CLOCK_STEPS, (double)steps, error);
}

bool trainer_rewind(Trainer *trainer, Snapshot snapshot, GError **error) {
  disconnect_data(trainer);
  trainer->watch.observer = NULL;
  trainer->first_step = trainer->steps_done = snapshot.position.step;
  trainer->steps_started = 0;
  return restore_state(trainer->engine, snapshot, error) &&
         trainer_set_length(trainer, snapshot.steps, error) && connect_data(trainer, error);
}

static void tell(const Trainer *trainer, TrainingNews news) {
  news.stage = trainer->stage;
  news.step = trainer->steps_done;
  news.steps = trainer->length;
  if (trainer->watch.observer)
    trainer->watch.observer(trainer->watch.context, news);
}

Trainer *trainer_create(Engine *engine, const TrainingPlan *plan, Snapshot start, int64_t seed,
                        Cluster *cluster, TrainingWatch watch, GError **error) {
  const PlannedStage *planned = &plan->stages[start.position.stage];
  int64_t step = start.position.step;
  g_autoptr(Trainer) trainer = g_new(Trainer, 1);
  *trainer = (Trainer){.engine = engine,
                       .cluster = cluster,
                       .stage = planned,
                       .watch = watch,
                       .source = source_of(plan->dataset, plan->split.training),
                       .encoder = tensors_create(),
                       .seed = seed,
                       .first_step = step,
                       .length = start.steps ? start.steps : planned->steps,
                       .steps_done = step};
  bool ready = check_usable(trainer, error) &&
               engine_write_scalar(engine, DATA_STEP, planned->time_step, error) &&
               (step == 0 || restore_encoder(engine, start.tensors, error)) &&
               (!planned->encodes ||
                (encode_data(trainer, plan, error) && remember_encoder(trainer, plan->encoding, error))) &&
               prepare_inputs(engine, planned->step, &trainer->source, error) &&
               engine_start_clock(engine, trainer->length, seed, error) &&
               engine_initialize(engine, planned->step, error) &&
               (trainer->joint = joint_create(engine, cluster, planned->step, planned->batch, error)) &&
               (step == 0 || restore_state(engine, start, error)) && connect_data(trainer, error);
  if (!ready)
    return NULL;
  tell(trainer, (TrainingNews){TRAINING_READY, .traffic = joint_traffic(trainer->joint)});
  return g_steal_pointer(&trainer);
}

void trainer_destroy(Trainer *trainer) {
  g_clear_pointer(&trainer->joint, joint_destroy);
  disconnect_data(trainer);
  g_clear_pointer(&trainer->latents, dataset_destroy);
  tensors_destroy(trainer->encoder);
  g_free(trainer);
}

Executable *trainer_executable(const Trainer *trainer) {
  return joint_executable(trainer->joint);
}

bool trainer_gathers_on_device(const Trainer *trainer) {
  return trainer->resident;
}

// ---- Steps

static bool feed(Trainer *trainer, GError **error) {
  if (trainer->stream)
    return stream_send(trainer->stream, error);
  int64_t batch = trainer->share.count;
  for (int64_t slot = 0; slot < batch; slot++)
    trainer->draws[slot] = draw(trainer, trainer->steps_started * batch + slot);
  return trainer->resident ? resident_data_gather(trainer->resident, trainer->draws, error)
                           : batch_send(trainer->batch, trainer->draws, error);
}

static bool receive_loss(Trainer *trainer, GError **error) {
  const float *loss = channel_receive(trainer->losses, error);
  if (!loss)
    return false;
  trainer->steps_done++;
  if (!isfinite(*loss)) {
    g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE, "the loss is %s at step %" PRId64 " of `%s`",
                isnan(*loss) ? "NaN" : "infinite", trainer->steps_done, trainer->stage->name);
    return false;
  }
  tell(trainer, (TrainingNews){TRAINING_STEPPED, .value = *loss});
  return true;
}

bool trainer_step(Trainer *trainer, GError **error) {
  if (!feed(trainer, error) || !joint_run(trainer->joint, error) || !channel_request(trainer->losses, error))
    return false;
  trainer->steps_started++;
  return !channel_is_full(trainer->losses) || receive_loss(trainer, error);
}

bool trainer_wait(Trainer *trainer, GError **error) {
  while (!channel_is_empty(trainer->losses))
    if (!receive_loss(trainer, error))
      return false;
  return true;
}

// The step gives up its memory first.
bool trainer_probe(Trainer *trainer, const Graph *graph, const char *output, float *values, GError **error) {
  if (!feed(trainer, error))
    return false;
  g_clear_pointer(&trainer->joint, joint_destroy);
  g_autoptr(Joint) probe =
      joint_create(trainer->engine, trainer->cluster, graph, trainer->share.batch, error);
  return probe && joint_run(probe, error) && engine_read(trainer->engine, output, values, error);
}
