#include "runtime/training/course.h"

#include "runtime/training/budget.h"
#include "runtime/training/data_variables.h"
#include "runtime/training/divergence.h"

#include <math.h>

// A sound snapshot stays in memory, to explain a divergence from. It is renewed after so many seconds, or so
// many times as long as that takes.
static const double RENEWAL_SECONDS = 20, RENEWAL_SPACING = 200;

typedef struct {
  Engine *engine;
  const TrainingPlan *plan;
  const Course *course;
  double origin; // of the seconds of training, on the monotonic clock
  // Of the stage in hand:
  Trainer *trainer;
  Judge *judge;
  Budget budget;
  Snapshot now; // with no tensors
  Snapshot sound;
  double next_renewal;
} Run;

static double seconds_of(const Run *run) {
  return (double)g_get_monotonic_time() / G_USEC_PER_SEC - run->origin;
}

// All that a rank could see otherwise than the rest is settled here, so that they act alike.
static Keeping confer(Run *run, bool *is_renewal_due) {
  Keeper keeper = run->course->keeper;
  double seconds = seconds_of(run);
  double views[] = {seconds, seconds >= run->next_renewal,
                    keeper.wants ? keeper.wants(keeper.context, run->now.position.step) : KEEP_NOTHING};
  cluster_agree(run->course->cluster, views, G_N_ELEMENTS(views));
  run->now.seconds = views[0];
  *is_renewal_due = views[1] > 0;
  return (Keeping)views[2];
}

// ---- Snapshots

static bool renew_sound_snapshot(Run *run, GError **error) {
  double began = seconds_of(run);
  g_autoptr(TensorSet) tensors = tensors_create();
  Snapshot snapshot = run->now;
  snapshot.tensors = tensors;
  if (!trainer_wait(run->trainer, error) || !trainer_fetch_state(run->trainer, tensors, error) ||
      !check_snapshot(run->plan, snapshot, error))
    return false;
  g_clear_pointer(&run->sound.tensors, tensors_destroy);
  run->sound = snapshot;
  tensors = NULL;
  run->next_renewal = began + fmax(RENEWAL_SECONDS, RENEWAL_SPACING * (seconds_of(run) - began));
  return true;
}

// Of what the engine holds, or within a stage of the sound snapshot.
static bool hand_over(const Run *run, Snapshot snapshot, Keeping keeping, GError **error) {
  g_autoptr(TensorSet) tensors = tensors_create();
  if (snapshot.tensors) {
    tensors_copy(tensors, "", snapshot.tensors, "");
    judge_fetch_state(run->judge, tensors);
  } else if (!tensors_fetch(tensors, PARAMETER_PREFIX, run->engine, error)) {
    return false;
  }
  snapshot.tensors = tensors;
  Keeper keeper = run->course->keeper;
  return tensors_fetch(tensors, DATA_PREFIX, run->engine, error) &&
         keeper.keep(keeper.context, snapshot, keeping, error);
}

// The others wait for the leader, since a rank that ends takes the job with it.
static bool offer(const Run *run, Snapshot snapshot, Keeping keeping, GError **error) {
  Cluster *cluster = run->course->cluster;
  if (run->course->keeper.keep && is_leader(cluster) && !hand_over(run, snapshot, keeping, error))
    return false;
  cluster_agree(cluster, &(double){0}, 1);
  if (keeping != KEEP_AND_STOP)
    return true;
  g_autofree char *place = describe_position(run->plan, snapshot.position);
  g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_STOPPED, "interrupted at %s", place);
  return false;
}

// ---- A stage

static void tell(const Run *run, TrainingEvent event, Score score) {
  TrainingWatch watch = run->course->watch;
  if (watch.observer)
    watch.observer(watch.context, (TrainingNews){event, &run->plan->stages[run->now.position.stage],
                                                 score.step, run->now.steps, .value = score.error});
}

static bool validate(Run *run, GError **error) {
  Score score = {.step = run->now.position.step};
  if (!trainer_wait(run->trainer, error) || !judge_measure(run->judge, &score.error, error))
    return false;
  cluster_agree(run->course->cluster, &score.error, 1);
  judge_record(run->judge, score);
  if (judge_has_lost_patience(run->judge, score.step))
    run->now.steps = score.step;
  tell(run, TRAINING_VALIDATED, score);
  return true;
}

// Each new length has a snapshot of its own, as the steps after one are taken again at its length.
static bool take_step(Run *run, GError **error) {
  int64_t step = ++run->now.position.step;
  if (!trainer_step(run->trainer, error))
    return false;
  bool is_renewal_due;
  Keeping keeping = confer(run, &is_renewal_due);
  bool is_refitted = step < run->now.steps && budget_is_due(&run->budget, run->now.seconds);
  if (is_refitted) {
    run->now.steps = budget_fit(&run->budget, step, run->now.seconds);
    if (!trainer_set_length(run->trainer, run->now.steps, error))
      return false;
  }
  int64_t interval = run->plan->stages[run->now.position.stage].selection.interval;
  if (interval && (step % interval == 0 || step == run->now.steps)) {
    if (!validate(run, error))
      return false;
    keeping = confer(run, &is_renewal_due); // since that took its time
  }
  bool is_last = step == run->now.steps;
  return !(is_renewal_due || is_refitted || keeping || is_last) ||
         (renew_sound_snapshot(run, error) &&
          (!keeping || is_last || offer(run, run->sound, keeping, error)));
}

static bool take_steps(Run *run, GError **error) {
  bool ok = renew_sound_snapshot(run, error);
  run->now.seconds = seconds_of(run);
  cluster_agree(run->course->cluster, &run->now.seconds, 1);
  run->budget = budget_begin(run->plan, run->now, run->course->seconds);
  while (ok && run->now.position.step < run->now.steps)
    ok = take_step(run, error);
  return ok;
}

static bool train_stage(Run *run, Snapshot start, GError **error) {
  const Course *course = run->course;
  if (start.steps == 0)
    start.steps = course->seconds > 0 ? CLOCK_LIMIT - 1 : run->plan->stages[start.position.stage].steps;
  g_autoptr(Trainer) trainer =
      trainer_create(run->engine, run->plan, start, course->seed, course->cluster, course->watch, error);
  if (!trainer)
    return false;
  g_autoptr(Judge) judge = judge_create(run->engine, run->plan, start, course->watch.validation);
  run->trainer = trainer;
  run->judge = judge;
  run->now = (Snapshot){start.position, .steps = start.steps};
  g_autoptr(GError) failure = NULL;
  bool trained = take_steps(run, &failure) && judge_conclude(judge, &failure);
  if (trained)
    tell(run, TRAINING_ENDED, (Score){run->now.steps, NAN});
  if (trained && run->plan->stages[start.position.stage].validation)
    tell(run, TRAINING_CHOSE, judge_best(judge));
  if (run->sound.tensors && g_error_matches(failure, ENGINE_ERROR, ENGINE_ERROR_NOT_FINITE)) {
    tell(run, TRAINING_DIVERGED, (Score){run->now.position.step, NAN});
    explain_divergence(trainer, run->plan, &run->sound, run->now.position.step, &failure);
    offer(run, run->sound, KEEP_FOR_INSPECTION, NULL);
  }
  g_clear_pointer(&run->sound.tensors, tensors_destroy);
  if (!trained)
    g_propagate_error(error, g_steal_pointer(&failure));
  return trained;
}

// ---- The whole

static bool send_weights(Engine *engine, const TensorSet *tensors, GError **error) {
  return !tensors || (tensors_send(tensors, PARAMETER_PREFIX, engine, error) &&
                      tensors_send(tensors, DATA_PREFIX, engine, error));
}

bool train(Engine *engine, const TrainingPlan *plan, Course course, GError **error) {
  Run run = {engine, plan, .course = &course};
  run.origin = seconds_of(&run) - course.start.seconds;
  if (!write_data_variables(engine, plan->dataset, plan->split.training, plan->cadence, error) ||
      !send_weights(engine, course.start.tensors ? course.start.tensors : course.weights, error))
    return false;
  for (Snapshot start = course.start; start.position.stage < plan->stage_count;) {
    if (!train_stage(&run, start, error))
      return false;
    bool is_renewal_due;
    Keeping keeping = confer(&run, &is_renewal_due);
    start = (Snapshot){.position.stage = start.position.stage + 1, .seconds = run.now.seconds};
    if (!offer(&run, start, MAX(keeping, KEEP_AND_GO_ON), error))
      return false;
  }
  return engine_write_scalar(engine, DATA_STEP, plan->cadence.step, error);
}
