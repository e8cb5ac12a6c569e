#include "runtime/data/axes.h"

#include <string.h>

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
    [AXIS_UNIT] = {"_", "index"},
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
      return fail_with(error, "axes \"%s\": `%s` is none of n, t, x, y, z, p, c and _", text, *letter);
    bool is_nested = axis == AXIS_TRAJECTORY && axes_find(*order, axis) == order->rank - 1;
    if (axis < AXIS_COMPONENT && axes_have(*order, axis) && !is_nested)
      return fail_with(error, "axes \"%s\": `%s` comes twice", text, *letter);
    if (order->rank == MAX_RANK - 1)
      return fail_with(error, "axes \"%s\": there may be at most %d", text, MAX_RANK - 1);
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
  if (scattered && axes_find(*order, AXIS_TRAJECTORY) != axes_find_last(*order, AXIS_TRAJECTORY))
    return fail_with(error, "axes \"%s\": `n` may come twice only on a grid", text);
  Axis last = axes_find(*order, AXIS_Z) >= 0 ? AXIS_Y : AXIS_X;
  for (Axis needed = AXIS_X; !scattered && needed <= last; needed++)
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

int axes_find_last(AxisOrder order, Axis axis) {
  int place = order.rank - 1;
  while (place >= 0 && order.axis[place] != axis)
    place--;
  return place;
}

int axes_grid_rank(AxisOrder order) {
  return axes_have(order, AXIS_X) + axes_have(order, AXIS_Y) + axes_have(order, AXIS_Z);
}

bool axes_equal(AxisOrder a, AxisOrder b) {
  return a.rank == b.rank && memcmp(a.axis, b.axis, a.rank * sizeof *a.axis) == 0;
}

AxisOrder axes_keep(AxisOrder order, Mask kept) {
  for (int place = order.rank - 1; place >= 0; place--)
    if (!mask_has(kept, order.axis[place]))
      order = axes_remove(order, place);
  return order;
}

char *axes_to_text(AxisOrder order) {
  GString *text = g_string_new(NULL);
  for (int place = 0; place < order.rank; place++)
    g_string_append_printf(text, "%s%s", place ? "," : "", axis_letter(order.axis[place]));
  return g_string_free(text, false);
}
