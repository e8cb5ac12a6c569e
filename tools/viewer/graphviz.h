// Has Graphviz arrange boxes and arrows. It runs as the program `dot`, so that nsmc does not link to
// it, and it sees only numbers.
#pragma once

#include "compiler/ir/arena.h"
#include "compiler/ir/error.h"

#include <jansson.h>

typedef enum { ROW_ANY, ROW_FIRST, ROW_LAST } Row;

typedef struct {
  int width, height; // in pixels
  Row row;
} Box;

typedef struct {
  int from, to;
  bool major; // it should be short and straight
} Arrow;

typedef struct {
  VECTOR(Box) boxes;
  VECTOR(Arrow) arrows;
} Sketch;

typedef struct Sketchbook Sketchbook;

Sketchbook *sketchbook_create(void);
void sketchbook_destroy(Sketchbook *book);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sketchbook, sketchbook_destroy)

// Gives the sketch's number, which equal sketches share.
int sketchbook_add(Sketchbook *book, const Sketch *sketch);

// A new array with, for each number, {"size": [w, h], "boxes": [[x, y, w, h]], "arrows": [[from, to, x,
// y...]]}. y grows downwards, a box's x and y are its centre, and an arrow's points are those of cubic Bézier
// curves. There may be more arrows than the sketch has.
json_t *sketchbook_lay_out(const Sketchbook *book, GError **error);
