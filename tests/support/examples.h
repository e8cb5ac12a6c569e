// The graphs of a .nsm file with its own data, as the command builds them.
#pragma once

#include "tools/nsmc/experiment.h"

// `name` is as for --graph, or NULL for the file's main graph. A prediction has a batch of 1.
Graph *example_graph(const char *path, const char *const *defines, const char *name);

// All that `run` would run, or else the file's main graph. An example whose data is a file gets a generated
// one.
GPtrArray *example_graphs(const char *path);
