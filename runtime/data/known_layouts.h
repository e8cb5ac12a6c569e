// The layouts that other projects write. Each is only a description, in the terms that a user could give.
#pragma once

#include "runtime/data/containers/container.h"

// Lists are separated by spaces, and names that the file lacks are passed over. In a name, {group} stands for
// the field's group with its slash, {field} for the field, and any other {word} for each text in that
// attribute of the group before it.
typedef struct {
  const char *name;     // NULL for the last, which suits every file
  const Format *format; // NULL for any
  const char *signs;    // names that such a file has
  const char *fields, *initial, *statics, *parameters;
  const char *axes;        // orders, the likeliest first
  const char *time;        // the first that fits counts; NULL if such a file has no times
  const char *coordinates; // lists separated by `|`, of which the first that is there counts; likewise NULL
  bool is_series;          // whether the field's group must have a `*`
} KnownLayout;

extern const KnownLayout KNOWN_LAYOUTS[];

typedef struct {
  const Container *file;
  const char *group, *field;
} NameScope;

// The names of a list that the file has, for the caller to free. The list may be NULL.
GStrv names_present(NameScope scope, const char *list);

bool known_layout_suits(const KnownLayout *known, NameScope scope);
