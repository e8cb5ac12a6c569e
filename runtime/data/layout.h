// Where a file keeps its trajectories, and in what order their axes are stored.
#pragma once

#include "runtime/data/request.h"

// A `*` in a name stands for a number, which runs over the first axis. For scattered points, `coordinates`
// may also be one data set with all the positions.
typedef struct {
  GStrv fields;      // data sets whose components become the channels
  char *axes;        // "n,t,x"; NULL: as the file labels them, else the default for the rank
  char *time;        // NULL: the frames are numbered
  GStrv coordinates; // for x, y, z in that order; NULL: named as the axes; empty: the points are numbered
  GStrv parameters;  // NULL: PLAIN_PARAMETERS if the file has it
} Layout;

#define PLAIN_PARAMETERS "parameters"

// `u`, `t` and `x`, `y`, `z`.
Layout layout_plain(void);
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

// Rows for a table of options.
// clang-format off
#define LAYOUT_OPTIONS(layout)                            \
  {"fields", &OPTION_NAMES, &(layout)->fields},           \
  {"axes", &OPTION_TEXT_OR_NONE, &(layout)->axes},        \
  {"time", &OPTION_TEXT_OR_NONE, &(layout)->time},        \
  {"coordinates", &OPTION_NAMES, &(layout)->coordinates}, \
  {"parameters", &OPTION_NAMES, &(layout)->parameters}
// clang-format on

// An object that LAYOUT_OPTIONS reads back. A new reference.
json_t *layout_to_json(const Layout *layout);

// In the order that they have in memory.
typedef enum {
  AXIS_TRAJECTORY,
  AXIS_TIME,
  AXIS_X,
  AXIS_Y,
  AXIS_Z,
  AXIS_POINT,
  AXIS_COMPONENT,
  AXIS_KINDS
} Axis;

typedef struct {
  int rank;
  Axis axis[AXIS_KINDS];
} AxisOrder;

// "n", "t", "x", "y", "z", "p" or "c".
const char *axis_letter(Axis axis);
// "trajectory", "frame", "x"...
const char *axis_noun(Axis axis);

static inline bool is_grid_axis(Axis axis) {
  return axis >= AXIS_X && axis <= AXIS_Z;
}

bool axes_parse(const char *text, AxisOrder *order, GError **error);
// Also demands time, and a grid or points.
bool axes_parse_field(const char *text, AxisOrder *order, GError **error);

AxisOrder axes_remove(AxisOrder order, int place);

// The place of an axis in the order, or -1.
int axes_find(AxisOrder order, Axis axis);
