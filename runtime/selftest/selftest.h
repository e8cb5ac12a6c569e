// Whether a device computes what the interpreter does. A wrong number is worse than no number, and a GPU, its
// driver and its compiler come in more combinations than any test has met.
#pragma once

#include "runtime/engine.h"

// Told of each part that has passed, and of its largest miss as a share of a tensor's largest element.
typedef void (*SelftestObserver)(void *context, const char *part, double worst);

// Both need an engine that holds nothing, and leave it so.
bool selftest(Engine *engine, SelftestObserver observer, void *context, GError **error);

// A short form, unless the cache folder remembers that this program has passed on this engine's identity.
bool selftest_once(Engine *engine, GError **error);
