#include "runtime/data/positions.h"

#include "runtime/data/rounding.h"

#include <inttypes.h>
#include <math.h>

// ---- Their names

// 0 if the file lacks it.
static int stored_rank(const Container *file, const char *name) {
  g_autoptr(StoredArray) array = stored_array_open(file, name, NULL);
  return array ? array->shape.rank : 0;
}

// A `z` with more axes than `x` is something else, such as the latents that the writer adds.
GStrv coordinate_names(const Container *file, const Layout *layout) {
  if (layout->coordinates)
    return g_strdupv(layout->coordinates);
  bool has_y = stored_rank(file, "y");
  bool has_z = has_y && stored_rank(file, "z") && stored_rank(file, "z") <= stored_rank(file, "x");
  return g_strdupv((char *[]){"x", has_y ? "y" : NULL, has_z ? "z" : NULL, NULL});
}

// ---- Their axes

// The axes that positions may have besides `p`, the likeliest first.
static const Mask CANDIDATES[] = {
    0,
    1 << AXIS_COMPONENT,
    1 << AXIS_TRAJECTORY,
    1 << AXIS_TRAJECTORY | 1 << AXIS_COMPONENT,
    1 << AXIS_TIME,
    1 << AXIS_TIME | 1 << AXIS_COMPONENT,
    1 << AXIS_TRAJECTORY | 1 << AXIS_TIME,
    1 << AXIS_TRAJECTORY | 1 << AXIS_TIME | 1 << AXIS_COMPONENT,
};

static bool order_fits(const Positions *positions, AxisOrder order, Axis series_axis, const Quantity *field) {
  const Quantity *quantity = positions->quantities[0];
  if (order.rank != quantity->shape.rank || axes_find(order, AXIS_POINT) < 0 ||
      (quantity->is_series && order.axis[0] != series_axis))
    return false;
  for (int place = 0; place < order.rank; place++) {
    Axis axis = order.axis[place];
    int64_t size = quantity->shape.size[place];
    int64_t most_components = positions->count == 1 ? MAX_SPACE_AXES : 1;
    if (size == 0 || is_grid_axis(axis) ||
        (axis == AXIS_COMPONENT ? size > most_components : field && size != quantity_size(field, axis)))
      return false;
  }
  return true;
}

// As they are labelled; else some of the field's axes, in its order or in that of memory.
static bool find_order(const Positions *positions, AxisOrder fields, const Quantity *field,
                       AxisOrder *order) {
  const char *labels = positions->quantities[0]->labels;
  if (labels && axes_parse(labels, order, NULL) && order_fits(positions, *order, fields.axis[0], field))
    return true;
  if (axes_find(fields, AXIS_COMPONENT) < 0)
    fields.axis[fields.rank++] = AXIS_COMPONENT;
  const AxisOrder orders[] = {fields, {4, {AXIS_TRAJECTORY, AXIS_TIME, AXIS_POINT, AXIS_COMPONENT}}};
  for (size_t i = 0; i < G_N_ELEMENTS(CANDIDATES); i++)
    for (size_t j = 0; j < G_N_ELEMENTS(orders); j++) {
      *order = axes_keep(orders[j], CANDIDATES[i] | mask_of(AXIS_POINT));
      if (order_fits(positions, *order, fields.axis[0], field))
        return true;
    }
  return false;
}

static bool fail_misfit(const Positions *positions, const Quantity *field, GError **error) {
  g_autofree char *these = quantity_describe(positions->quantities[0]);
  const char *shapes = positions->count == 1 ? "[p, d] or [n, p, d] with d from 1 to 3" : "[p] or [n, p]";
  if (!field)
    return fail_with(error, "%s cannot be positions, which are %s", these, shapes);
  g_autofree char *other = quantity_describe(field);
  return fail_with(error, "%s cannot be the positions of the %" PRId64 " points of %s, which would be %s",
                   these, quantity_size(field, AXIS_POINT), other, shapes);
}

static bool add_quantity(Positions *positions, const Container *file, const char *name, GError **error) {
  Quantity *quantity = quantity_open(file, name, error);
  if (!quantity)
    return false;
  positions->quantities[positions->count++] = quantity;
  const Quantity *first = positions->quantities[0];
  if (shape_equal(quantity->shape, first->shape) && quantity->is_series == first->is_series)
    return true;
  g_autofree char *one = quantity_describe(first), *other = quantity_describe(quantity);
  return fail_with(error, "the coordinates %s and %s differ in shape", one, other);
}

bool positions_open(Positions *positions, const Container *file, GStrv names, AxisOrder order,
                    const Quantity *field, GError **error) {
  *positions = (Positions){0};
  if (!names[0] || g_strv_length(names) > MAX_SPACE_AXES)
    return fail_with(error, "scattered points need `coordinates` to name one data set of positions, or one "
                            "for each of up to three dimensions");
  for (char **name = names; *name; name++)
    if (!add_quantity(positions, file, *name, error))
      return false;
  AxisOrder found;
  if (!find_order(positions, order, field, &found))
    return fail_misfit(positions, field, error);
  for (int i = 0; i < positions->count; i++)
    if (!quantity_set_order(positions->quantities[i], found, error) ||
        !positions_check_field(positions, positions->quantities[i], error))
      return false;
  return true;
}

void positions_clear(Positions *positions) {
  while (positions->count)
    quantity_close(positions->quantities[--positions->count]);
}

void positions_describe(const Positions *positions, DataFacts *facts) {
  const Quantity *first = positions->quantities[0];
  facts->grid = SHAPE(padded_point_count(MIN(quantity_size(first, AXIS_POINT), MAX_ELEMENTS)));
  facts->points = axes_find(first->order, AXIS_TRAJECTORY) < 0 ? POINTS_SHARED : POINTS_OWN;
  facts->dimensions = positions->count * (int)quantity_size(first, AXIS_COMPONENT);
}

bool positions_check_field(const Positions *positions, const Quantity *field, GError **error) {
  const Quantity *first = positions->quantities[0];
  if (!quantities_check_numbers(first, field, error))
    return false;
  int64_t checked = first->is_series || field->is_series ? quantity_size(field, AXIS_TRAJECTORY) : 1;
  for (int64_t trajectory = 0; trajectory < checked; trajectory++) {
    int64_t wanted = quantity_point_count(first, trajectory), found = quantity_point_count(field, trajectory);
    if (wanted == 0)
      return fail_with(error, "`%s` has no points in trajectory %" PRId64, first->name, trajectory);
    if (found != wanted)
      return fail_with(error, "in trajectory %" PRId64 ", `%s` has %" PRId64 " points and `%s` has %" PRId64,
                       trajectory, field->name, found, first->name, wanted);
  }
  return true;
}

// ---- Their values

typedef struct {
  const Quantity *quantity;
  Dataset *dataset;
  int first_dimension;
  Rounding rounding;
} Filling;

// A point's first frame comes before its others in any order of the axes.
static bool take_positions(const ValueBlock *block, void *context, GError **error) {
  Filling *filling = context;
  const Quantity *quantity = filling->quantity;
  rounding_add(&filling->rounding, block->values, shape_count(block->shape));
  for (int64_t i = 0, count = shape_count(block->shape); i < count; i++) {
    int64_t index[MAX_RANK], at[AXIS_KINDS] = {0};
    shape_unravel(block->shape, i, index);
    for (int place = 0; place < quantity->order.rank; place++)
      at[quantity->order.axis[place]] = block->corner[place] + index[place];
    float value = (float)block->values[i];
    float *kept = scattered_points(filling->dataset, at[AXIS_TRAJECTORY]) + filling->first_dimension +
                  at[AXIS_POINT] * filling->dataset->facts.dimensions + at[AXIS_COMPONENT];
    if (at[AXIS_TIME] == 0)
      *kept = value;
    else if (*kept != value && !(isnan(*kept) && isnan(value)))
      return fail_with(error,
                       "`%s` changes at trajectory %" PRId64 ", frame %" PRId64 ", point %" PRId64
                       "; points that move are not supported",
                       quantity->name, at[AXIS_TRAJECTORY], at[AXIS_TIME], at[AXIS_POINT]);
  }
  return true;
}

static bool is_padding(const float *point, int dimensions) {
  for (int i = 0; i < dimensions; i++)
    if (!isnan(point[i]))
      return false;
  return true;
}

static bool find_padding(const Positions *positions, Dataset *dataset, int64_t set, GError **error) {
  const float *points = scattered_points(dataset, set);
  int dimensions = dataset->facts.dimensions;
  int64_t count = quantity_point_count(positions->quantities[0], set);
  while (count > 1 && is_padding(points + (count - 1) * dimensions, dimensions))
    count--;
  for (int64_t i = 0; i < count * dimensions; i++)
    if (isnan(points[i]))
      return fail_with(error,
                       "`%s` is NaN at trajectory %" PRId64 ", point %" PRId64
                       "; only the padding after the last point may be NaN, in all its coordinates",
                       positions->quantities[i % positions->count]->name, set, i / dimensions);
  pad_points(dataset, set, count);
  return true;
}

bool positions_read(const Positions *positions, Dataset *dataset, GError **error) {
  for (int i = 0; i < positions->count; i++) {
    Filling filling = {positions->quantities[i], dataset, i, rounding_begin()};
    if (!quantity_read(filling.quantity, ACCEPT_NAN, take_positions, &filling, error) ||
        !rounding_check(filling.rounding, filling.quantity->name, error))
      return false;
  }
  for (int64_t set = 0; set < point_set_count(dataset); set++)
    if (!find_padding(positions, dataset, set, error))
      return false;
  return true;
}
