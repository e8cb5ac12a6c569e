// A flow of items, operations or kernels, as the page draws it: one tree of groups for each pass, and for
// each group a sketch of its members and of the ports through which values enter and leave it.
#pragma once

#include "compiler/frontend/module.h"
#include "tools/viewer/graphviz.h"

typedef struct {
  const char *title, *subtitle;
  OriginPass pass;
  const char *scope;    // a dotted path, or NULL
  const char *function; // neighbours with the same one become a group; or NULL
  int64_t size;         // the elements of its result
  VECTOR(int) inputs;   // earlier items
  json_t *facts;        // an object, for the page
} Item;

typedef VECTOR(Item) Items;
enum { NO_ITEM = -1 };

// A new object with "items", "groups" and each pass's outermost group in "roots". It takes over the items'
// facts. Where it refers to a member, an item is its number and a group is ~number.
json_t *diagram_describe(const Items *items, const Module *module, Sketchbook *book);

// Cuts off the last name of a dotted path.
void shorten_path(char *path);
