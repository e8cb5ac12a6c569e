#include "runtime/data/bare_points.h"

#include "runtime/data/positions.h"
#include "runtime/data/ticks.h"

#include <string.h>

typedef struct {
  GStrv names;
  GPtrArray *coordinates; // of Quantity
  AxisOrder order;        // the layout's, or empty
  Positions positions;    // empty on a grid
  DataFacts facts;
} Space;

static void space_clear(Space *space) {
  g_strfreev(space->names);
  g_ptr_array_unref(space->coordinates);
  positions_clear(&space->positions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Space, space_clear)

static bool open_coordinates(Space *space, const Container *file, GError **error) {
  if (!space->names[0] || g_strv_length(space->names) > MAX_SPACE_AXES)
    return fail_with(error, "`coordinates` must name one to three data sets");
  for (char **name = space->names; *name; name++) {
    Quantity *quantity = quantity_open(file, *name, error);
    if (!quantity)
      return false;
    g_ptr_array_add(space->coordinates, quantity);
  }
  return true;
}

static bool is_vector(Shape shape) {
  return shape.rank == 1 || (shape.rank == 2 && (shape.size[0] == 1 || shape.size[1] == 1));
}

// Vectors of one length could be either. What the file says of them wins over the layout's axes.
static bool is_scattered(const Space *space, const Container *file) {
  const Quantity *first = space->coordinates->pdata[0];
  if (first->labels && strstr(first->labels, axis_letter(AXIS_POINT)))
    return true;
  g_autofree char *kind = container_text(file, first->name, "CLASS");
  if (g_strcmp0(kind, "DIMENSION_SCALE") == 0)
    return false;
  Shape shape = first->shape;
  bool has_components =
      space->coordinates->len == 1 && shape.rank == 2 && shape.size[1] > 1 && shape.size[1] <= MAX_SPACE_AXES;
  return axes_find(space->order, AXIS_POINT) >= 0 || !is_vector(shape) || has_components;
}

static bool open_scattered(Space *space, const Container *file, GError **error) {
  bool is_told = axes_find(space->order, AXIS_POINT) >= 0 && space->order.rank > 1;
  AxisOrder order = is_told ? space->order : (AxisOrder){3, {AXIS_TRAJECTORY, AXIS_TIME, AXIS_POINT}};
  if (!positions_open(&space->positions, file, space->names, order, NULL, error))
    return false;
  positions_describe(&space->positions, &space->facts);
  return true;
}

static bool open_grid(Space *space, GError **error) {
  for (guint axis = 0; axis < space->coordinates->len; axis++) {
    const Quantity *ticks = space->coordinates->pdata[axis];
    if (!is_vector(ticks->shape) || shape_count(ticks->shape) == 0) {
      g_autofree char *text = quantity_describe(ticks);
      return fail_with(error, "%s cannot be an axis of a grid, which is a vector of coordinates", text);
    }
    space->facts.grid.size[space->facts.grid.rank++] = shape_count(ticks->shape);
  }
  return true;
}

static bool read_space(const Space *space, Dataset *dataset, GError **error) {
  if (space->positions.count)
    return positions_read(&space->positions, dataset, error);
  Shape grid = space->facts.grid;
  for (int i = 0; i < grid.rank; i++)
    if (!ticks_read(space->coordinates->pdata[i], AXIS_X + i, whole_axis(grid.size[i]),
                    dataset->coordinates[i], error))
      return false;
  return true;
}

Dataset *bare_points_read(const Container *file, const char *path, const Layout *layout, GError **error) {
  g_auto(Space) space = {.names = coordinate_names(file, layout),
                         .coordinates = g_ptr_array_new_with_free_func((GDestroyNotify)quantity_close),
                         .facts.channels = 1};
  if ((!layout->axes || axes_parse(layout->axes, &space.order, error)) &&
      open_coordinates(&space, file, error) &&
      (is_scattered(&space, file) ? open_scattered(&space, file, error) : open_grid(&space, error))) {
    int64_t sets = space.positions.count ? quantity_size(space.positions.quantities[0], AXIS_TRAJECTORY) : 1;
    g_autoptr(Dataset) dataset = dataset_create(path, sets, 1, space.facts, DATA_VALUES, error);
    if (!dataset || read_space(&space, dataset, error))
      return g_steal_pointer(&dataset);
  }
  g_prefix_error(error, "%s: ", path);
  return NULL;
}
