#include "runtime/data/arrangement.h"

#include "runtime/data/recognition.h"

#include <inttypes.h>

#define PARAMETERS_ADVICE "Name the parameters with `parameters` or --parameters, or give none"
#define STATICS_ADVICE "Name the static fields with `statics` or --statics, or give none"
#define INITIAL_ADVICE "Name the first frame with `initial` or --initial, or give none"

Quantity *arrangement_open_quantity(const Arrangement *arrangement, const char *name, const char *advice,
                                    GError **error) {
  g_autoptr(Quantity) quantity = quantity_open(arrangement->file, name, error);
  if (!quantity && !quantity_exists(arrangement->file, name))
    add_advice(error, advice);
  bool fits =
      quantity && (!arrangement->leader || quantities_check_numbers(arrangement->leader, quantity, error));
  return fits ? g_steal_pointer(&quantity) : NULL;
}

static bool open_all(Arrangement *arrangement, GStrv names, const char *advice, GPtrArray *quantities,
                     GError **error) {
  for (; *names; names++) {
    Quantity *quantity = arrangement_open_quantity(arrangement, *names, advice, error);
    if (!quantity)
      return false;
    g_ptr_array_add(quantities, quantity);
    if (quantities == arrangement->fields &&
        (!arrangement->leader || quantity->shape.rank > arrangement->leader->shape.rank))
      arrangement->leader = quantity;
  }
  return true;
}

// ---- Axes

// Only the labels of a file can say that a field lacks an axis, or has one index in the place of all.
static bool own_order(const Arrangement *arrangement, const Quantity *quantity, AxisOrder *order) {
  AxisOrder leader;
  return quantity->labels && arrangement->leader->labels && axes_parse(quantity->labels, order, NULL) &&
         axes_parse(arrangement->leader->labels, &leader, NULL) && axes_equal(leader, arrangement->order);
}

static int64_t count_trajectories(const Quantity *quantity, AxisOrder order) {
  int outer = axes_find(order, AXIS_TRAJECTORY), inner = axes_find_last(order, AXIS_TRAJECTORY);
  return shape_count(SHAPE(quantity->shape.size[outer], inner == outer ? 1 : quantity->shape.size[inner]));
}

static bool sizes_agree(const Arrangement *arrangement, const Quantity *quantity, AxisOrder order,
                        bool may_repeat) {
  if (order.rank != quantity->shape.rank || (quantity->is_series && order.axis[0] > AXIS_TIME))
    return false;
  for (int place = 0; place < order.rank; place++) {
    Axis axis = order.axis[place];
    int64_t size =
        axis == AXIS_TRAJECTORY ? count_trajectories(quantity, order) : quantity->shape.size[place];
    if (axis != AXIS_COMPONENT && size != arrangement->size[axis] && !(may_repeat && size == 1))
      return false;
  }
  return true;
}

static bool set_order(Quantity *quantity, AxisOrder order, GError **error) {
  g_autofree char *text = quantity_describe(quantity);
  for (int place = 0; place < order.rank; place++)
    if (quantity->shape.size[place] == 0)
      return fail_with(error, "%s is empty: its %s axis has length 0", text, axis_noun(order.axis[place]));
  return quantity_set_order(quantity, order, error);
}

// Fields may differ in their numbers of components, and one with a single component may lack that axis.
static bool order_field(const Arrangement *arrangement, Quantity *field, GError **error) {
  AxisOrder order;
  bool is_own = own_order(arrangement, field, &order) &&
                axes_have(order, AXIS_TIME) == axes_have(arrangement->order, AXIS_TIME);
  if (!is_own)
    order = arrangement->order;
  while (field->shape.rank < order.rank && axes_find_last(order, AXIS_COMPONENT) >= field->is_series)
    order = axes_remove(order, axes_find_last(order, AXIS_COMPONENT));
  if (field == arrangement->leader || sizes_agree(arrangement, field, order, is_own))
    return set_order(field, order, error);
  g_autofree char *leader = quantity_describe(arrangement->leader), *text = quantity_describe(field);
  return fail_with(
      error, "the fields %s and %s differ in shape, and only the axis `c` may differ in \"%s\"%s", leader,
      text, arrangement->layout->axes,
      field->shape.rank < arrangement->order.rank ? ". One without time belongs in `statics`" : "");
}

static void find_sizes(Arrangement *arrangement) {
  for (Axis axis = AXIS_TRAJECTORY; axis < AXIS_KINDS; axis++) {
    int place = axes_find(arrangement->order, axis);
    arrangement->size[axis] = place < 0 ? 1
                              : axis == AXIS_TRAJECTORY
                                  ? count_trajectories(arrangement->leader, arrangement->order)
                                  : arrangement->leader->shape.size[place];
    for (guint i = 0; axis != AXIS_UNIT && i < arrangement->fields->len; i++) {
      const Quantity *field = arrangement->fields->pdata[i];
      AxisOrder own;
      if (arrangement->size[axis] == 1 && own_order(arrangement, field, &own) && axes_have(own, axis))
        arrangement->size[axis] = field->shape.size[axes_find(own, axis)];
    }
  }
}

static bool order_fields(Arrangement *arrangement, bool in_series, GError **error) {
  const Quantity *leader = arrangement->leader;
  const char *axes = arrangement->layout->axes;
  AxisOrder *order = &arrangement->order;
  if (!axes_parse_field(axes, order, error))
    return false;
  if (in_series && order->rank == leader->shape.rank + 1 && order->axis[0] <= AXIS_TIME)
    *order = axes_remove(*order, 0);
  g_autofree char *text = quantity_describe(leader);
  bool fits = order->rank == leader->shape.rank;
  for (int place = 0; fits && place < order->rank; place++)
    fits = order->axis[place] != AXIS_UNIT || leader->shape.size[place] == 1;
  if (!fits)
    return fail_with(error, "%s cannot have the axes \"%s\"%s. " AXES_ADVICE, text, axes,
                     leader->is_series ? ", of which the `*` is the first" : "");
  find_sizes(arrangement);
  for (guint i = 0; i < arrangement->fields->len; i++)
    if (!order_field(arrangement, arrangement->fields->pdata[i], error))
      return false;
  return true;
}

// The fields' order without time. It may have components of its own, and all trajectories may share it.
static bool order_steady(const Arrangement *arrangement, Quantity *quantity, const char *advice,
                         GError **error) {
  const Mask optional[] = {1 << AXIS_TRAJECTORY, 1 << AXIS_TRAJECTORY | 1 << AXIS_COMPONENT, 0,
                           1 << AXIS_COMPONENT};
  const Mask space = 1 << AXIS_X | 1 << AXIS_Y | 1 << AXIS_Z | 1 << AXIS_POINT;
  AxisOrder order, all = arrangement->order;
  if (own_order(arrangement, quantity, &order) && !axes_have(order, AXIS_TIME) &&
      sizes_agree(arrangement, quantity, order, true))
    return set_order(quantity, order, error);
  if (!axes_have(all, AXIS_COMPONENT))
    all.axis[all.rank++] = AXIS_COMPONENT;
  for (size_t i = 0; i < G_N_ELEMENTS(optional); i++) {
    order = axes_keep(all, space | optional[i]);
    if (sizes_agree(arrangement, quantity, order, false))
      return set_order(quantity, order, error);
  }
  g_autofree char *leader = quantity_describe(arrangement->leader), *text = quantity_describe(quantity);
  return fail_with(error, "%s must have the axes of %s, \"%s\", without time. %s", text, leader,
                   arrangement->layout->axes, advice);
}

static bool open_steady(Arrangement *arrangement, GStrv names, const char *advice, GPtrArray *quantities,
                        GError **error) {
  if (!open_all(arrangement, names, advice, quantities, error))
    return false;
  for (guint i = 0; i < quantities->len; i++)
    if (!order_steady(arrangement, quantities->pdata[i], advice, error))
      return false;
  return true;
}

static bool check_initial(const Arrangement *arrangement, GError **error) {
  const GPtrArray *initial = arrangement->initial, *fields = arrangement->fields;
  bool alike = !initial->len || initial->len == fields->len;
  for (guint i = 0; alike && i < initial->len; i++)
    alike =
        quantity_size(initial->pdata[i], AXIS_COMPONENT) == quantity_size(fields->pdata[i], AXIS_COMPONENT);
  return alike || fail_with(error, "`initial` must name a data set for each field, with as many components");
}

// ---- Scattered points

static bool open_positions(Arrangement *arrangement, GError **error) {
  GStrv names = arrangement->layout->coordinates;
  if (!positions_open(&arrangement->positions, arrangement->file, names, arrangement->order,
                      arrangement->leader, error))
    return names[0] && !quantity_exists(arrangement->file, names[0]) && add_advice(error, COORDINATES_ADVICE);
  const GPtrArray *lists[] = {arrangement->fields, arrangement->initial, arrangement->statics};
  for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
    for (guint i = 0; i < lists[list]->len; i++)
      if (!positions_check_field(&arrangement->positions, lists[list]->pdata[i], error))
        return false;
  return true;
}

// ---- Parameters

// The trajectories that it has a row for: those that are read, all in the file, or 1 if they share it.
static int64_t parameter_rows(const Arrangement *arrangement, const Quantity *parameters) {
  Shape shape = parameters->shape;
  Slice slice = quantity_slice(arrangement->leader, AXIS_TRAJECTORY);
  if (shape.rank == 2 && shape.size[0] == 1 && shape.size[1] == slice.length)
    return slice.length;
  if (shape.rank <= 2 && (shape.size[0] == slice.count || shape.size[0] == slice.length))
    return shape.size[0];
  return shape_count(shape) == 1 || (shape.rank == 1 && slice.length == 1);
}

int64_t parameter_width(const Arrangement *arrangement, const Quantity *parameters) {
  int64_t rows = parameter_rows(arrangement, parameters);
  return rows ? shape_count(parameters->shape) / rows : 0;
}

int64_t parameter_start(const Arrangement *arrangement, const Quantity *parameters, int64_t trajectory) {
  Slice slice = quantity_slice(arrangement->leader, AXIS_TRAJECTORY);
  int64_t rows = parameter_rows(arrangement, parameters);
  int64_t row = rows == 1 ? 0 : rows == slice.count ? trajectory : slice.start + trajectory * slice.step;
  return row * parameter_width(arrangement, parameters);
}

static bool check_parameters(const Arrangement *arrangement, GError **error) {
  for (guint i = 0; i < arrangement->parameters->len; i++) {
    const Quantity *parameters = arrangement->parameters->pdata[i];
    g_autofree char *text = quantity_describe(parameters);
    if (!parameter_width(arrangement, parameters) || shape_count(parameters->shape) > MAX_ELEMENTS)
      return fail_with(error,
                       "%s must have a number or a row for each of the %" PRId64
                       " trajectories. " PARAMETERS_ADVICE,
                       text, arrangement->size[AXIS_TRAJECTORY]);
  }
  return true;
}

// ---- The whole

static GPtrArray *new_list(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)quantity_close);
}

bool arrangement_open(Arrangement *arrangement, const Container *file, const Layout *layout, bool in_series,
                      GError **error) {
  *arrangement = (Arrangement){file, layout, new_list(), new_list(), new_list(), .parameters = new_list()};
  return open_all(arrangement, layout->fields, FIELDS_ADVICE, arrangement->fields, error) &&
         order_fields(arrangement, in_series, error) &&
         open_steady(arrangement, layout->initial, INITIAL_ADVICE, arrangement->initial, error) &&
         check_initial(arrangement, error) &&
         open_steady(arrangement, layout->statics, STATICS_ADVICE, arrangement->statics, error) &&
         (!axes_have(arrangement->order, AXIS_POINT) || open_positions(arrangement, error)) &&
         open_all(arrangement, layout->parameters, PARAMETERS_ADVICE, arrangement->parameters, error) &&
         check_parameters(arrangement, error);
}

void arrangement_clear(Arrangement *arrangement) {
  g_clear_pointer(&arrangement->fields, g_ptr_array_unref);
  g_clear_pointer(&arrangement->initial, g_ptr_array_unref);
  g_clear_pointer(&arrangement->statics, g_ptr_array_unref);
  g_clear_pointer(&arrangement->parameters, g_ptr_array_unref);
  positions_clear(&arrangement->positions);
}

// A size that is capped here is refused with the frame.
static int64_t count_components(const GPtrArray *quantities) {
  int64_t count = 0;
  for (guint i = 0; i < quantities->len; i++)
    count += MIN(quantity_size(quantities->pdata[i], AXIS_COMPONENT), MAX_ELEMENTS + 1);
  return count;
}

DataFacts arrangement_facts(const Arrangement *arrangement) {
  DataFacts facts = {.channels = count_components(arrangement->fields),
                     .statics = count_components(arrangement->statics)};
  for (; facts.grid.rank < axes_grid_rank(arrangement->order); facts.grid.rank++)
    facts.grid.size[facts.grid.rank] = arrangement->size[AXIS_X + facts.grid.rank];
  if (arrangement->positions.count)
    positions_describe(&arrangement->positions, &facts);
  for (guint i = 0; i < arrangement->parameters->len; i++)
    facts.parameters += parameter_width(arrangement, arrangement->parameters->pdata[i]);
  return facts;
}
