// Why a stage's numbers stopped being finite. By the time that shows, the weights are spoilt; but training
// repeats bit for bit, so the steps since a sound snapshot can be taken again.
#pragma once

#include "runtime/training/trainer.h"

// Fails with ENGINE_ERROR_NOT_FINITE unless the parameters and the optimiser's state are finite.
bool check_snapshot(const TrainingPlan *plan, Snapshot snapshot, GError **error);

// The error is ENGINE_ERROR_NOT_FINITE, and came up by step `spoilt`. If it comes up again, it also
// names the first step and operation at fault, and `sound` moves on to just before that step.
// The trainer can take no more steps afterwards.
void explain_divergence(Trainer *trainer, const TrainingPlan *plan, Snapshot *sound, int64_t spoilt,
                        GError **error);
