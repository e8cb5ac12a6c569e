// The functions of nsm.h, from libnsm or from an exported model.
#pragma once

#include "runtime/nsm.h"

// clang-format off
#define API_FUNCTIONS(X)                                                                        \
  X(load) X(free) X(error) X(shape) X(size) X(time_step) X(duration) X(predict) X(step) X(seed) \
  X(names) X(set) X(set_double) X(set_device) X(get) X(get_double) X(get_device)
// clang-format on

typedef struct {
#define FIELD(name) __typeof__(nsm_##name) *(name);
  API_FUNCTIONS(FIELD)
#undef FIELD
} Api;

Api open_libnsm(void);

// Exports the model in the folder "model" to `folder`, and builds it there.
Api open_export(const char *folder, const char *options);
