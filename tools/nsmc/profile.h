// Where a compiled step spends its time, and how far each launch is from what the device can do.
#pragma once

#include "runtime/engine.h"

#include <jansson.h>

// Measures the device's roofs, and runs the executable for about `seconds`. Gives an object with "roofs", the
// whole step's "roofline", and in "profile" an object for each launch, dearest first.
json_t *profile_step(Engine *engine, Executable *executable, double seconds, GError **error);

// The roofs, and a table of the first `count` launches.
void print_profile(const json_t *profile, size_t count);
