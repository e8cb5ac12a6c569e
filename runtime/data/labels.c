#include "runtime/data/labels.h"

#include <string.h>

static const char *const NAMES[AXIS_UNIT] = {
    [AXIS_TRAJECTORY] = " n trajectory member realization ensemble number sample run case batch ",
    [AXIS_TIME] = " t time valid_time step frame ",
    [AXIS_X] = " x lon longitude rlon ",
    [AXIS_Y] = " y lat latitude rlat ",
    [AXIS_Z] = " z level lev plev pressure_level height depth altitude ",
    [AXIS_POINT] = " p point points node nodes ",
    [AXIS_COMPONENT] = " c component channel s ",
};

// AXIS_KINDS if the name says nothing.
static Axis axis_called(const char *name) {
  g_autofree char *lower = g_ascii_strdown(name ? name : "?", -1);
  g_autofree char *word = g_strconcat(" ", lower, " ", NULL);
  for (Axis axis = AXIS_TRAJECTORY; axis < AXIS_UNIT; axis++)
    if (strstr(NAMES[axis], word))
      return axis;
  return AXIS_KINDS;
}

// A single level is no dimension of space, unless it is called `z`, as the writer calls it.
static Axis identify(const StoredArray *array, int place) {
  g_auto(Dimension) dimension = stored_array_dimension(array, place);
  Axis axis = axis_called(dimension.name);
  g_autofree char *by_cf = dimension.scale ? container_text(array->file, dimension.scale, "axis") : NULL;
  axis = axis == AXIS_KINDS ? axis_called(by_cf) : axis;
  bool is_spare =
      dimension.name && (axis == AXIS_KINDS || axis == AXIS_Z) && !g_str_equal(dimension.name, "z");
  return is_spare && array->shape.size[place] == 1 ? AXIS_UNIT : axis;
}

// A section in longitude and depth has the axes x and y.
static AxisOrder close_gaps(AxisOrder order) {
  Axis next = AXIS_X;
  for (Axis axis = AXIS_X; axis <= AXIS_Z; axis++)
    if (axes_have(order, axis))
      order.axis[axes_find(order, axis)] = next++;
  return order;
}

static AxisOrder by_dimensions(const StoredArray *array) {
  AxisOrder order = {0};
  for (int place = 0; place < array->shape.rank; place++) {
    Axis axis = identify(array, place);
    if (axis == AXIS_KINDS || (axis < AXIS_COMPONENT && axes_have(order, axis)))
      return (AxisOrder){0};
    order.axis[order.rank++] = axis;
  }
  return close_gaps(order);
}

// The Well leaves out the axes n and t where a field does not vary along them, and those of space or their
// lengths. The digit of `t1_fields` counts the axes of components.
static AxisOrder by_variation(const StoredArray *array) {
  g_auto(Attribute) in_space = container_attribute(array->file, array->path, "dim_varying");
  const char *folder = strstr(array->path, "_fields/");
  int components = folder && folder > array->path ? g_ascii_digit_value(folder[-1]) : -1;
  if (!in_space.numbers || in_space.numbers->len > 3 || components < 0 || components > 2)
    return (AxisOrder){0};
  AxisOrder order = {0};
  if (container_number(array->file, array->path, "sample_varying", 1) != 0)
    order.axis[order.rank++] = AXIS_TRAJECTORY;
  if (container_number(array->file, array->path, "time_varying", 1) != 0)
    order.axis[order.rank++] = AXIS_TIME;
  int rank = array->header.shape.rank;
  bool has_all = order.rank + (int)in_space.numbers->len + components == rank;
  for (guint i = 0; i < in_space.numbers->len; i++)
    if (has_all || g_array_index(in_space.numbers, double, i) != 0)
      order.axis[order.rank++] = AXIS_X + i;
  while (components--)
    order.axis[order.rank++] = AXIS_COMPONENT;
  if (order.rank != rank)
    return (AxisOrder){0};
  for (int place = rank - 1; place >= 0; place--)
    order = mask_has(array->part.picked, place) ? axes_remove(order, place) : order;
  return array->part.picked ? close_gaps(order) : order;
}

AxisOrder labelled_axes(const StoredArray *array) {
  AxisOrder order = by_dimensions(array);
  return order.rank || array->numbers ? order : by_variation(array);
}
