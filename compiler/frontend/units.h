// A program's files, parsed and linked by their imports.
#pragma once

#include "compiler/ir/syntax.h"

typedef struct Unit Unit;

typedef struct {
  const char *written; // the module's name or path, as the declaration gives it
  const char *alias;   // the `nn` of `nn.Linear`
  const Unit *unit;
} Import;

struct Unit {
  const Source *source;
  const Syntax *tree;
  bool in_library;
  GHashTable *declarations; // from a name to its Syntax
  VECTOR(Import) imports;
  const char *identity; // the same however the file is reached
  int number;           // its place in Units.all
  bool loading;         // true until its imports have been loaded
};

typedef struct {
  Arena *arena;
  VECTOR(Unit *) all;
  size_t bytes; // of their text
  const Unit *main, *core;
} Units;

// Either fills zeroed `units`, which must then be cleared even if it fails.
bool units_load(Units *units, const char *path, GError **error);
bool units_restore(Units *units, const json_t *saved, GError **error);
void units_clear(Units *units);

// A new array of the files' names, texts and imports.
json_t *units_save(const Units *units);

// The declaration of `name` in the file itself, or NULL.
const Syntax *unit_declaration(const Unit *unit, const char *name);

// The name of a library module that declares `name`, or NULL.
const char *library_module_declaring(Arena *arena, const char *name);
