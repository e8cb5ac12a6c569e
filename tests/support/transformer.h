#pragma once

#include "compiler/ir/graph.h"

#define TRANSFORMER_FILE "tests/support/transformer.nsm"
#define TRANSFORMER NSM_SOURCE_DIR "/" TRANSFORMER_FILE

// The loss and all gradients of one narrow transformer block, on enough tokens that its projection is cut
// into pieces and its attention is computed again for the backward pass.
Graph *transformer_gradients(void);
