// Which weights a stage hands on: the last or their running average, or of those the best on the validation
// split.
#pragma once

#include "runtime/prediction/mapper.h"
#include "runtime/training/checkpoint.h"

typedef struct {
  int64_t step;
  double error; // relative L2; infinite if the prediction blew up
} Score;

typedef struct Judge Judge;

// `start` holds the best so far, if it lies within the stage.
Judge *judge_create(Engine *engine, const TrainingPlan *plan, Snapshot start, Tally tally);
void judge_destroy(Judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judge, judge_destroy)

// The error of the weights that the engine holds now. The stage must have validation.
bool judge_measure(Judge *judge, double *error_found, GError **error);
// Keeps the weights that were last measured, if none were better.
void judge_record(Judge *judge, Score score);

// Its step is 0 if there is none.
Score judge_best(const Judge *judge);
bool judge_has_lost_patience(const Judge *judge, int64_t steps_done);

// Adds to the set what a start from here needs.
void judge_fetch_state(const Judge *judge, TensorSet *set);

// Makes its choice the engine's parameters.
bool judge_conclude(const Judge *judge, GError **error);

// The parameters that a stage would hand on if it ended at a snapshot with these tensors.
void copy_chosen_weights(TensorSet *to, const TensorSet *state);
