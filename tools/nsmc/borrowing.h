// The weights that a run takes from another file, to fine-tune them.
#pragma once

#include "runtime/files/tensors.h"
#include "runtime/training/plan.h"

// From a model file, a checkpoint, or a PyTorch state_dict in safetensors: those of `parameters`, which maps
// names to Variables, and the statistics that they were trained with. It warns of what does not match up.
TensorSet *borrow_weights(const char *path, GTree *parameters, const TrainingPlan *plan, GError **error);
