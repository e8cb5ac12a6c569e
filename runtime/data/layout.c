#include "runtime/data/layout.h"

#include <string.h>

Layout layout_plain(void) {
  return (Layout){.fields = g_strdupv((char *[]){"u", NULL}), .time = g_strdup("t")};
}

void layout_clear(Layout *layout) {
  g_strfreev(layout->fields);
  g_free(layout->axes);
  g_free(layout->time);
  g_strfreev(layout->coordinates);
  g_strfreev(layout->parameters);
  *layout = (Layout){0};
}

static json_t *names_to_json(GStrv names) {
  json_t *list = names ? json_array() : NULL;
  for (; names && *names; names++)
    json_array_append_new(list, json_string(*names));
  return list;
}

json_t *layout_to_json(const Layout *layout) {
  return json_pack("{s:o, s:s?, s:s?, s:o*, s:o*}", "fields", names_to_json(layout->fields), "axes",
                   layout->axes, "time", layout->time, "coordinates", names_to_json(layout->coordinates),
                   "parameters", names_to_json(layout->parameters));
}

static const struct {
  const char *letter, *noun;
} AXES[AXIS_KINDS] = {
    [AXIS_TRAJECTORY] = {"n", "trajectory"},
    [AXIS_TIME] = {"t", "frame"},
    [AXIS_X] = {"x", "x"},
    [AXIS_Y] = {"y", "y"},
    [AXIS_Z] = {"z", "z"},
    [AXIS_POINT] = {"p", "point"},
    [AXIS_COMPONENT] = {"c", "component"},
};

const char *axis_letter(Axis axis) {
  return AXES[axis].letter;
}

const char *axis_noun(Axis axis) {
  return AXES[axis].noun;
}

int axes_find(AxisOrder order, Axis axis) {
  for (int place = 0; place < order.rank; place++)
    if (order.axis[place] == axis)
      return place;
  return -1;
}

static Axis axis_named(const char *letter) {
  Axis axis = AXIS_TRAJECTORY;
  while (axis < AXIS_KINDS && strcmp(letter, axis_letter(axis)) != 0)
    axis++;
  return axis;
}

bool axes_parse(const char *text, AxisOrder *order, GError **error) {
  g_auto(GStrv) letters = g_strsplit(text, ",", -1);
  *order = (AxisOrder){0};
  for (char **letter = letters; *letter; letter++) {
    Axis axis = axis_named(g_strstrip(*letter));
    if (axis == AXIS_KINDS)
      return fail_with(error, "axes \"%s\": `%s` is none of n, t, x, y, z, p and c", text, *letter);
    if (axes_find(*order, axis) >= 0)
      return fail_with(error, "axes \"%s\": `%s` comes twice", text, *letter);
    order->axis[order->rank++] = axis;
  }
  return true;
}

bool axes_parse_field(const char *text, AxisOrder *order, GError **error) {
  if (!axes_parse(text, order, error))
    return false;
  bool scattered = axes_find(*order, AXIS_POINT) >= 0;
  for (int place = 0; scattered && place < order->rank; place++)
    if (is_grid_axis(order->axis[place]))
      return fail_with(error, "axes \"%s\": `p` is for scattered points and `%s` for a grid; give only one",
                       text, axis_letter(order->axis[place]));
  Axis last = axes_find(*order, AXIS_Z) >= 0 ? AXIS_Y : AXIS_X;
  for (Axis needed = AXIS_TIME; needed <= (scattered ? AXIS_TIME : last); needed++)
    if (axes_find(*order, needed) < 0)
      return fail_with(error, "axes \"%s\": `%s` is missing", text, axis_letter(needed));
  return true;
}

AxisOrder axes_remove(AxisOrder order, int place) {
  AxisOrder rest = {0};
  for (int i = 0; i < order.rank; i++)
    if (i != place)
      rest.axis[rest.rank++] = order.axis[i];
  return rest;
}
