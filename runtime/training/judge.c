#include "runtime/training/judge.h"

#include "runtime/prediction/metrics.h"

#include <math.h>

#define BEST_SCORE BEST_PREFIX "score" // [step, error]

struct Judge {
  Engine *engine;
  const TrainingPlan *plan;
  const PlannedStage *stage;
  Tally tally;
  Engine *predictor;          // since a rollout cannot share an engine with a training step
  TensorSet *measured, *best; // parameters
  Score score;                // of the best
};

Judge *judge_create(Engine *engine, const TrainingPlan *plan, Snapshot start, Tally tally) {
  Judge *judge = g_new(Judge, 1);
  *judge = (Judge){engine, plan, &plan->stages[start.position.stage], .tally = tally};
  const HostTensor *score = start.position.step > 0 ? tensors_find(start.tensors, BEST_SCORE) : NULL;
  if (score && shape_equal(score->shape, SHAPE(2)) && score->values[0] >= 1 &&
      score->values[0] < CLOCK_LIMIT) {
    judge->score = (Score){(int64_t)score->values[0], score->values[1]};
    judge->best = tensors_create();
    tensors_copy(judge->best, PARAMETER_PREFIX, start.tensors, BEST_PREFIX PARAMETER_PREFIX);
  }
  return judge;
}

void judge_destroy(Judge *judge) {
  engine_destroy(judge->predictor);
  g_clear_pointer(&judge->measured, tensors_destroy);
  g_clear_pointer(&judge->best, tensors_destroy);
  g_free(judge);
}

void copy_chosen_weights(TensorSet *to, const TensorSet *state) {
  if (tensors_find(state, BEST_SCORE)) {
    tensors_copy(to, PARAMETER_PREFIX, state, BEST_PREFIX PARAMETER_PREFIX);
    return;
  }
  tensors_copy(to, PARAMETER_PREFIX, state, AVERAGE_PREFIX);
  for (int i = 0; i < state->tensors.count; i++) {
    const HostTensor *tensor = &state->tensors.items[i];
    if (g_str_has_prefix(tensor->name, PARAMETER_PREFIX) && !tensors_find(to, tensor->name))
      tensors_add_copy(to, tensor->name, tensor);
  }
}

static TensorSet *fetch_candidate(Engine *engine, GError **error) {
  g_autoptr(TensorSet) state = tensors_create();
  if (!tensors_fetch(state, PARAMETER_PREFIX, engine, error) ||
      !tensors_fetch(state, AVERAGE_PREFIX, engine, error))
    return NULL;
  TensorSet *candidate = tensors_create();
  copy_chosen_weights(candidate, state);
  return candidate;
}

static bool open_predictor(Judge *judge, GError **error) {
  g_autoptr(TensorSet) data = tensors_create();
  return (judge->predictor = engine_create_twin(judge->engine, error)) &&
         tensors_fetch(data, DATA_PREFIX, judge->engine, error) &&
         tensors_send(data, DATA_PREFIX, judge->predictor, error) &&
         engine_write_scalar(judge->predictor, DATA_STEP, judge->plan->cadence.step, error);
}

bool judge_measure(Judge *judge, double *error_found, GError **error) {
  g_clear_pointer(&judge->measured, tensors_destroy);
  if (!(judge->measured = fetch_candidate(judge->engine, error)) ||
      (!judge->predictor && !open_predictor(judge, error)) ||
      !tensors_send(judge->measured, PARAMETER_PREFIX, judge->predictor, error))
    return false;
  g_auto(Forecast) forecast = {0};
  g_autoptr(GError) failure = NULL;
  const Rollout *rollout = judge->stage->validation;
  *error_found = INFINITY;
  if (roll_out(judge->predictor, rollout, judge->tally, &forecast, &failure))
    *error_found = fmin(relative_l2_error(judge->plan->dataset, rollout, &forecast), INFINITY); // NaN too
  else if (!g_error_matches(failure, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE)) {
    g_propagate_prefixed_error(error, g_steal_pointer(&failure), "in validation: ");
    return false;
  }
  return true;
}

// Rounded as a checkpoint holds it, so that a resumed run chooses alike.
void judge_record(Judge *judge, Score score) {
  score.error = (float)score.error;
  if (!(score.error < (judge->best ? judge->score.error : INFINITY)))
    return;
  g_clear_pointer(&judge->best, tensors_destroy);
  judge->best = g_steal_pointer(&judge->measured);
  judge->score = score;
}

Score judge_best(const Judge *judge) {
  return judge->score;
}

bool judge_has_lost_patience(const Judge *judge, int64_t steps_done) {
  Selection selection = judge->stage->selection;
  return selection.patience && steps_done - judge->score.step >= selection.patience * selection.interval;
}

void judge_fetch_state(const Judge *judge, TensorSet *set) {
  if (!judge->best)
    return;
  tensors_copy(set, BEST_PREFIX PARAMETER_PREFIX, judge->best, PARAMETER_PREFIX);
  float *score = tensors_add(set, BEST_SCORE, SHAPE(2));
  score[0] = (float)judge->score.step;
  score[1] = (float)judge->score.error;
}

bool judge_conclude(const Judge *judge, GError **error) {
  if (judge->best)
    return tensors_send(judge->best, PARAMETER_PREFIX, judge->engine, error);
  g_autoptr(TensorSet) last = fetch_candidate(judge->engine, error);
  return last && tensors_send(last, PARAMETER_PREFIX, judge->engine, error);
}
