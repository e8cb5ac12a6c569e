// The curves of a run's log.csv.
#pragma once

#include <jansson.h>

// A list with each stage's `name`, `loss` and `validation`; a curve has `steps`, `seconds` and `values`,
// averaged down to some hundreds of points. Lines that make no sense are left out, and a file that cannot be
// read has no stages. A new reference.
json_t *read_loss_curves(const char *path);
