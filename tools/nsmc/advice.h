// What to do about a lack of memory: a smaller batch, found by compiling smaller ones.
#pragma once

#include "runtime/training/plan.h"
#include "tools/nsmc/experiment.h"

// Both add to the message of an ENGINE_ERROR_MEMORY, leave any other error alone, and return false. The
// engine must have no executable.
bool advise_on_training(const Experiment *experiment, const TrainingPlan *plan, Engine *engine,
                        GError **error);
bool advise_on_prediction(const Experiment *experiment, GraphChoice choice, int64_t batch, Engine *engine,
                          GError **error);
