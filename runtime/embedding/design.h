// From a model file and a caller's options to the graphs that serve nsm.h, and the tensors that they share.
#pragma once

#include "runtime/device/tensor.h"
#include "runtime/embedding/calls/blueprint.h"

typedef struct {
  Blueprint blueprint;
  Graph *graphs[MAP_COUNT][PASS_COUNT]; // NULL for those that are not needed
  Engine *engine;                       // with the weights, and the defaults of the arrays
  Tensor *buffers[BUFFER_COUNT];        // held; NULL for those that the model has no use for
} Design;

// `lanes` is as in EngineOptions. Nothing is compiled yet.
Design *design_create(const char *path, const nsm_options *options, int lanes, GError **error);
// Brings the blueprint's description up to date, after executables have been made.
void design_describe(Design *design);
void design_destroy(Design *design);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Design, design_destroy)
