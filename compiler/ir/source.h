// The text of one .nsm file, and places in it.
#pragma once

#include "compiler/ir/arena.h"
#include "compiler/ir/error.h"

enum { MAX_SOURCE_BYTES = 4 << 20 };

typedef struct {
  const char *name; // as messages show it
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

const char *location_line_start(Location location);

// Counts characters, from 1.
int location_column(Location location);

// "file:line:column".
const char *location_place(Arena *arena, Location location);
