// What the page shows of a graph and of its program.
#pragma once

#include "compiler/ir/stage.h"
#include "tools/viewer/diagram.h"

// The origins that items refer to by number.
typedef struct {
  json_t *list, *numbers;
} Origins;

json_t *origin_number(Origins *origins, Origin origin);

// ---- operations.c

// The live nodes, and then the assignments. Constants are part of their readers' titles.
Items list_operations(Arena *arena, const Graph *graph, Origins *origins);

// "convolution", "sum", "tanh", "input.u".
const char *operation_name(const Graph *graph, const Node *node);
const char *shape_text(Arena *arena, Shape shape);

// For each node, the path under which it is drawn. The optimiser runs outside every instance, so its nodes
// take the path of the parameter that they serve, if that is only one.
const char **drawn_scopes(Arena *arena, const Graph *graph);

// ---- launches.c

Items list_launches(Arena *arena, const Schedule *schedule, const Program *program, Origins *origins);

// A new array. Lifetimes count launches.
json_t *describe_buffers(const Schedule *schedule, const Program *program);
