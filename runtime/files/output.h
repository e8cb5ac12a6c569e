// Writing results without ever damaging what is there.
#pragma once

#include "compiler/ir/error.h"

// Writes a temporary file, syncs it and renames it, so the file appears whole or not at all.
bool output_write(const char *path, const void *bytes, size_t size, GError **error);

// Fails, before the work is done, if output_write would, or if the path is one of the inputs by any name.
// NULL inputs are skipped.
bool output_check(const char *path, const char *const *inputs, int input_count, GError **error);
