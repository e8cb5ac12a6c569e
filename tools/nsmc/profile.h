// Where a compiled step spends its time.
#pragma once

#include "runtime/engine.h"

#include <jansson.h>

// Runs the executable for about `seconds`, and gives an array with an object for each launch, dearest first.
json_t *profile_launches(Executable *executable, double seconds, GError **error);

// The first `count` of them, as a table.
void print_profile(const json_t *launches, size_t count);
