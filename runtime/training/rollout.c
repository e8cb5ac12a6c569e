#include "runtime/training/rollout.h"

#include "runtime/training/batch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Batches are large enough to keep every thread busy, unless large frames do that already.
enum { LARGEST_BATCH = 32, VALUES_PER_BATCH = 1 << 16 };

static int64_t window_length(const Rollout *rollout) {
  int64_t later_frames = rollout->part.frames - 1;
  return rollout->horizon ? MIN(rollout->horizon, later_frames) : later_frames;
}

Graph *rollout_graph(Module *module, DataFacts facts, const Rollout *rollout, GError **error) {
  int64_t useful =
      MIN(rollout->part.trajectories * window_length(rollout), VALUES_PER_BATCH / frame_size(facts));
  return module_prediction(module, &facts, CLAMP(useful, 1, LARGEST_BATCH), error);
}

typedef struct {
  Executable *executable;
  const Rollout *rollout;
  Dataset *result;
  Batch *batch;
  int64_t batch_size;
  Channel *predictions;
  int64_t frames_done;
} Predictor;

// The frames after `start` up to `start + length`, of all trajectories: predictions that need no other.
typedef struct {
  int64_t start, length;
  int64_t count, sent, kept; // of predictions
} Window;

static Pair window_pair(const Window *window, int64_t number) {
  return (Pair){number / window->length, window->start, window->start + 1 + number % window->length};
}

static bool keep_prediction(Predictor *predictor, const float *values, Pair pair, GError **error) {
  int64_t size = frame_size(predictor->result->facts);
  DataPart part = predictor->rollout->part;
  for (int64_t i = 0; i < size; i++)
    if (!isfinite(values[i]))
      return fail_with(error, "%s: the prediction of trajectory %" PRId64 " is not finite at frame %" PRId64,
                       predictor->result->name, part.first_trajectory + pair.trajectory,
                       part.first_frame + pair.target);
  memcpy(dataset_frame(predictor->result, pair.trajectory, pair.target), values, size * sizeof *values);
  return true;
}

// A short batch is filled up with copies of its last sample.
static bool start_batch(Predictor *predictor, Window *window, GError **error) {
  g_autofree Pair *pairs = g_new(Pair, predictor->batch_size);
  for (int64_t slot = 0; slot < predictor->batch_size; slot++)
    pairs[slot] = window_pair(window, MIN(window->sent + slot, window->count - 1));
  window->sent += predictor->batch_size;
  return batch_send(predictor->batch, pairs, error) && executable_run(predictor->executable, error) &&
         channel_request(predictor->predictions, error);
}

static bool keep_batch(Predictor *predictor, Window *window, GError **error) {
  const Rollout *rollout = predictor->rollout;
  const float *values = channel_receive(predictor->predictions, error);
  if (!values)
    return false;
  int64_t count = MIN(predictor->batch_size, window->count - window->kept);
  int64_t size = frame_size(predictor->result->facts);
  for (int64_t slot = 0; slot < count; slot++)
    if (!keep_prediction(predictor, values + slot * size, window_pair(window, window->kept++), error))
      return false;
  predictor->frames_done += count;
  if (rollout->on_progress)
    rollout->on_progress(rollout->context, predictor->frames_done,
                         rollout->part.trajectories * (rollout->part.frames - 1));
  return true;
}

static bool predict_window(Predictor *predictor, Window window, GError **error) {
  window.count = predictor->rollout->part.trajectories * window.length;
  while (window.kept < window.count) {
    bool can_start = window.sent < window.count && !channel_is_full(predictor->predictions);
    if (!(can_start ? start_batch : keep_batch)(predictor, &window, error))
      return false;
  }
  return true;
}

static bool predict_windows(Predictor *predictor, GError **error) {
  int64_t last = predictor->rollout->part.frames - 1, length = window_length(predictor->rollout);
  for (int64_t start = 0; start < last; start += length)
    if (!predict_window(predictor, (Window){.start = start, .length = MIN(length, last - start)}, error))
      return false;
  return true;
}

static Dataset *copy_first_frames(const Dataset *given, DataPart part, GError **error) {
  Dataset *result =
      dataset_create(given->name, part.trajectories, part.frames, given->facts, DATA_VALUES, error);
  if (!result)
    return NULL;
  memcpy(result->times, given->times + part.first_frame, part.frames * sizeof(double));
  for (int axis = 0; axis < given->facts.grid.rank; axis++)
    memcpy(result->coordinates[axis], given->coordinates[axis],
           given->facts.grid.size[axis] * sizeof(double));
  for (int64_t n = 0; n < part.trajectories; n++)
    memcpy(dataset_frame(result, n, 0), dataset_frame(given, part.first_trajectory + n, part.first_frame),
           frame_size(given->facts) * sizeof(float));
  return result;
}

Dataset *roll_out(Engine *engine, const Graph *graph, const Dataset *given, const Rollout *rollout,
                  GError **error) {
  g_autoptr(Dataset) result = copy_first_frames(given, rollout->part, error);
  if (!result || !engine_restart(engine, 1, rollout->seed, error))
    return NULL;
  g_autoptr(Executable) executable = executable_create(engine, graph, error);
  if (!executable)
    return NULL;
  Shape shape = graph_variable(graph, OUTPUT_PREDICTION)->shape;
  g_autoptr(Batch) batch = batch_create(engine, result, shape.size[0], BATCH_OF_STARTS, error);
  g_autoptr(Channel) predictions =
      batch ? channel_create(engine, OUTPUT_PREDICTION, shape, TO_HOST, error) : NULL;
  Predictor predictor = {.executable = executable,
                         .rollout = rollout,
                         .result = result,
                         .batch = batch,
                         .batch_size = shape.size[0],
                         .predictions = predictions};
  return predictions && predict_windows(&predictor, error) ? g_steal_pointer(&result) : NULL;
}
