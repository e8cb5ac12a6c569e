#pragma once

#include "compiler/ir/graph.h"

#define TRANSFORMER NSM_SOURCE_DIR "/tests/support/transformer.nsm"

// The loss and all gradients of one narrow transformer block, on enough tokens that its projection is cut
// into pieces and its attention is computed again for the backward pass.
Graph *transformer_gradients(void);
