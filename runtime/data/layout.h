// Where a file keeps its trajectories, and what goes with them.
#pragma once

#include "runtime/data/axes.h"
#include "runtime/data/request.h"

// What is NULL is left for the reader to find out; what is empty is not there. A `*` in a name stands for a
// number, which runs over the first axis. For scattered points, `coordinates` may also be one data set with
// all the positions.
typedef struct {
  GStrv fields;      // data sets whose components become the channels
  char *axes;        // "n,t,x"
  char *time;        // a data set, or "FIRST..LAST" with the names of two numbers
  GStrv coordinates; // for x, y, z in that order
  GStrv parameters;  // numbers that belong to each trajectory
  GStrv statics;     // fields without time
  GStrv initial;     // for each field, the frame that comes before its first
} Layout;

#define PLAIN_PARAMETERS "parameters"
#define PLAIN_STATICS "statics"

// `u` and `t`, as the writer names them.
Layout layout_plain(void);
Layout layout_copy(const Layout *layout);
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

// Rows for a table of options.
// clang-format off
#define LAYOUT_OPTIONS(layout)                            \
  {"fields", &OPTION_NAMES, &(layout)->fields},           \
  {"axes", &OPTION_TEXT_OR_NONE, &(layout)->axes},        \
  {"time", &OPTION_NAME, &(layout)->time},                \
  {"coordinates", &OPTION_NAMES, &(layout)->coordinates}, \
  {"parameters", &OPTION_NAMES, &(layout)->parameters},   \
  {"statics", &OPTION_NAMES, &(layout)->statics},         \
  {"initial", &OPTION_NAMES, &(layout)->initial}
// clang-format on

// An object that LAYOUT_OPTIONS reads back. A new reference.
json_t *layout_to_json(const Layout *layout);

// Splits "u[:, 0],v" at the commas that are outside brackets. The caller frees the result.
GStrv split_names(const char *list);
