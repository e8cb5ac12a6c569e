// Putting a model file to use, as the commands and libnsm both do.
#pragma once

#include "runtime/files/model_file.h"

// Fails unless the model has the weights that the graph reads, and what it reads of the training data.
bool check_model_serves(const ModelFile *model, const Graph *graph, GError **error);
bool send_model(const ModelFile *model, Engine *engine, GError **error);

// Whether both are grids of one size.
bool is_on_grid(DataFacts facts, DataFacts trained);

// Each of these fails if the model does not suit the data called `name`. `first` is the graph that reads it.
bool check_suitable(const char *name, DataFacts facts, DataFacts trained, GError **error);
bool check_knows_points(const char *name, DataFacts facts, DataFacts trained, const Graph *first,
                        GError **error);
bool check_query_dimensions(const char *name, DataFacts query, DataFacts trained, GError **error);
