// Fits the length of a stage to the time that it may take.
#pragma once

#include "runtime/training/checkpoint.h"

// All times are seconds of training.
typedef struct {
  double deadline; // 0 if the stage has its declared length
  double began, next_fit;
  int64_t first_step;
} Budget;

// The stages that are left share the rest of `seconds`, unless that is 0, as they share the declared work.
Budget budget_begin(const TrainingPlan *plan, Snapshot now, double seconds);

bool budget_is_due(const Budget *budget, double now);

// The length at which the stage will end in time at its pace so far. No less than the steps done.
int64_t budget_fit(Budget *budget, int64_t steps_done, double now);
