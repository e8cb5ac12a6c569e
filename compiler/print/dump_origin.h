// An origin, for tools to read.
#pragma once

#include "compiler/ir/graph.h"

#include <jansson.h>

// A new object with "file", "line", "scope", "function", "pass" and "caller"; what it lacks is null.
json_t *json_from_origin(Origin origin);
