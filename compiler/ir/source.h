// The text of one .nsm file, and places in it.
#pragma once

#include "compiler/ir/arena.h"
#include "compiler/ir/error.h"
#include "compiler/ir/limits.h"

#include <stdio.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
  const char *name; // as messages show it: printable, and one line
  const char *text; // valid UTF-8, with no byte order mark and with "\n" between lines
} Source;

typedef struct {
  const Source *source;
  int line;           // from 1
  int offset, length; // in bytes
} Location;

// Normalises `bytes`, so that no later stage can tell which editor wrote the file. Fails on UTF-16.
const Source *source_create(Arena *arena, const char *name, const char *bytes, size_t length, GError **error);
const Source *source_read(Arena *arena, const char *path, GError **error);

// A file as it was saved, for the caller to free; of one that is too large, enough for source_create to say
// so.
GString *source_bytes_at(const char *path, GError **error);
GString *source_bytes_from(FILE *file, const char *name, GError **error);

const char *location_line_start(Location location);

// Counts characters, from 1.
int location_column(Location location);

// "file:line:column".
const char *location_place(Arena *arena, Location location);
