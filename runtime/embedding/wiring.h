// The front end gives every graph the same names for its input and output. A handle keeps them all in one
// engine, so here each variable gets the name of its buffer.
#pragma once

#include "runtime/embedding/calls/blueprint.h"

#include "compiler/ir/error.h"
#include "compiler/ir/graph.h"

const char *buffer_name(Buffer buffer);

typedef enum { AT_OWN_POINTS, AT_QUERY_POINTS } Site;

// The graph then assigns only its output. Its input and the clock are the host's to move on.
void wire_forward(Graph *graph, Map map, Site site);

// Turns such a graph into its backward pass. Fails if no gradient can pass through it. Of its
// scattered points, if it has any, so many are not padding.
bool turn_backward(Graph *graph, Map map, int64_t points, GError **error);
