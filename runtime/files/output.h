// Writing results without ever damaging what is there.
#pragma once

#include "compiler/ir/error.h"

// Writes a temporary file, syncs it and renames it, so the file appears whole or not at all.
bool output_write(const char *path, const void *bytes, size_t size, GError **error);

// The same for a file that another library writes: a draft beside it, which is removed unless it is
// published.
typedef struct {
  char *path;
} Draft;

// Fails unless there is room for so many bytes.
bool draft_begin(Draft *draft, const char *path, gint64 bytes, GError **error);
bool draft_publish(Draft *draft, const char *path, GError **error);
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

// Fails, before the work is done, if output_write would, or if the path is one of the inputs by any name.
// NULL inputs are skipped.
bool output_check(const char *path, const char *const *inputs, int input_count, GError **error);
