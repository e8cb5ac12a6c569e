// All that a file holds, with numbered names such as step_0/u, step_50/u... taken together as step_*/u.
#pragma once

#include "runtime/data/containers/container.h"

typedef struct {
  char *name;
  char *first;    // the name of the first data set that it stands for
  int64_t pieces; // how many there are
  Shape shape;    // of the first
  char type[sizeof((ArrayHeader){0}.type)];
  bool is_numeric;
} Entry;

// Of Entry, in the file's order.
GArray *list_contents(const Container *file);

// The largest arrays of two or more axes, if they have one shape, from the group of the first. For the caller
// to free.
GStrv largest_arrays(const Container *file);

// The other arrays that have the shape of the first of the fields, for the caller to free.
GStrv arrays_like(const Container *file, GStrv fields);
