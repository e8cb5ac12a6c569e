#include "runtime/data/reader.h"

#include "runtime/data/bare_points.h"
#include "runtime/data/positions.h"
#include "runtime/data/rounding.h"
#include "runtime/data/ticks.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  Hdf5Id file;
  const Layout *layout;
  GPtrArray *fields, *parameters; // of Quantity
  const Quantity *leader;         // the first field of the greatest rank, which has all the axes
  char *axes;
  AxisOrder order;
  Positions positions; // empty on a grid
} Reader;

static void reader_clear(Reader *reader) {
  g_ptr_array_unref(reader->fields);
  g_ptr_array_unref(reader->parameters);
  positions_clear(&reader->positions);
  g_free(reader->axes);
  if (reader->file >= 0)
    H5Fclose(reader->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static int64_t axis_size(const Reader *reader, Axis axis) {
  return quantity_size(reader->leader, axis);
}

// Adds what to do about it to an error.
static bool advise(GError **error, const char *advice) {
  if (error) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail_with(error, "%s. %s", cause->message, advice);
  }
  return false;
}

#define AXES_ADVICE "Give the order on disk with `axes` or --axes, from n, t, x, y, z, p and c"
#define COORDINATES_ADVICE "Name the coordinates with `coordinates` or --coordinates"

// The advice is for a name that the file lacks.
static Quantity *open_quantity(const Reader *reader, const char *name, const char *advice, GError **error) {
  g_autoptr(Quantity) quantity = quantity_open(reader->file, name, error);
  if (!quantity && !quantity_exists(reader->file, name))
    advise(error, advice);
  bool fits = quantity && (!reader->leader || quantities_check_numbers(reader->leader, quantity, error));
  return fits ? g_steal_pointer(&quantity) : NULL;
}

// ---- Fields and their axes

static bool open_fields(Reader *reader, GError **error) {
  if (reader->file < 0)
    return false;
  if (!reader->layout->fields[0])
    fail_with(error, "`fields` names no data set");
  for (char **name = reader->layout->fields; *name; name++) {
    Quantity *field = open_quantity(reader, *name, "Name the field with `fields` or --fields", error);
    if (!field)
      return false;
    g_ptr_array_add(reader->fields, field);
    if (!reader->leader || field->shape.rank > reader->leader->shape.rank)
      reader->leader = field;
  }
  return reader->leader;
}

static bool labelled_order(const Quantity *field, AxisOrder *order) {
  return field->labels && axes_parse_field(field->labels, order, NULL);
}

// A default is safe only because the lengths of the times and coordinates will be held against it.
static const char *choose_axes(const Reader *reader) {
  static const char *const DEFAULTS[MAX_RANK] = {[2] = "t,x", "n,t,x", "n,t,x,y", "n,t,x,y,z", "n,t,x,y,z,c"};
  const Layout *layout = reader->layout;
  if (layout->axes)
    return layout->axes;
  if (labelled_order(reader->leader, &(AxisOrder){0}))
    return reader->leader->labels;
  bool checkable = layout->time && (!layout->coordinates || layout->coordinates[0]);
  return checkable ? DEFAULTS[reader->leader->shape.rank] : NULL;
}

// Fields may differ in their numbers of components, and one with a single component may lack that axis.
static bool order_field(const Reader *reader, Quantity *field, GError **error) {
  AxisOrder order = reader->order;
  if (field->shape.rank < order.rank && axes_find(order, AXIS_COMPONENT) >= field->is_series)
    order = axes_remove(order, axes_find(order, AXIS_COMPONENT));
  bool alike = order.rank == field->shape.rank;
  for (int place = 0; alike && place < order.rank; place++)
    alike =
        order.axis[place] == AXIS_COMPONENT ||
        field->shape.size[place] == reader->leader->shape.size[axes_find(reader->order, order.axis[place])];
  g_autofree char *leader = quantity_describe(reader->leader), *text = quantity_describe(field);
  if (!alike)
    return fail_with(error,
                     "the fields %s and %s differ in shape, and only the axis `c` may differ in \"%s\"",
                     leader, text, reader->axes);
  for (int place = 0; place < order.rank; place++)
    if (field->shape.size[place] == 0)
      return fail_with(error, "%s is empty: its %s axis has length 0", text, axis_noun(order.axis[place]));
  return quantity_set_order(field, order, error);
}

static bool resolve_axes(Reader *reader, GError **error) {
  g_autofree char *field = quantity_describe(reader->leader);
  reader->axes = g_strdup(choose_axes(reader));
  if (!reader->axes)
    return fail_with(error, "nothing tells the axes of %s apart. " AXES_ADVICE, field);
  if (!axes_parse_field(reader->axes, &reader->order, error))
    return false;
  if (reader->order.rank != reader->leader->shape.rank)
    return fail_with(error, "%s cannot have the axes \"%s\"%s. " AXES_ADVICE, field, reader->axes,
                     reader->leader->is_series ? ", of which the `*` is the first" : "");
  for (guint i = 0; i < reader->fields->len; i++)
    if (!order_field(reader, reader->fields->pdata[i], error))
      return false;
  return true;
}

// ---- Scattered points

static bool open_positions(Reader *reader, GError **error) {
  g_auto(GStrv) names = coordinate_names(reader->file, reader->layout);
  if (!positions_open(&reader->positions, reader->file, names, reader->order, reader->leader, error))
    return names[0] && !quantity_exists(reader->file, names[0]) && advise(error, COORDINATES_ADVICE);
  for (guint i = 0; i < reader->fields->len; i++)
    if (!positions_check_field(&reader->positions, reader->fields->pdata[i], error))
      return false;
  return true;
}

// ---- Parameters

#define PARAMETERS_ADVICE "Name the parameters with `parameters` or --parameters, or give none"

static int64_t parameter_count(const Reader *reader, const Quantity *quantity) {
  return shape_count(quantity->shape) / axis_size(reader, AXIS_TRAJECTORY);
}

static bool open_parameters(Reader *reader, GError **error) {
  char *plain[] = {quantity_exists(reader->file, PLAIN_PARAMETERS) ? PLAIN_PARAMETERS : NULL, NULL};
  int64_t trajectories = axis_size(reader, AXIS_TRAJECTORY);
  for (char **name = reader->layout->parameters ? reader->layout->parameters : plain; *name; name++) {
    Quantity *quantity = open_quantity(reader, *name, PARAMETERS_ADVICE, error);
    if (!quantity)
      return false;
    g_ptr_array_add(reader->parameters, quantity);
    Shape shape = quantity->shape;
    bool fits = shape.size[0] == trajectories ? shape.rank <= 2 : trajectories == 1 && shape.rank == 1;
    if (!fits || shape_count(shape) == 0 || shape_count(shape) > MAX_ELEMENTS) {
      g_autofree char *text = quantity_describe(quantity);
      return fail_with(error,
                       "%s must have a number or a row for each of the %" PRId64
                       " trajectories. " PARAMETERS_ADVICE,
                       text, trajectories);
    }
  }
  return true;
}

static bool read_parameters(const Reader *reader, Dataset *dataset, GError **error) {
  float *column = dataset->parameters;
  for (guint i = 0; i < reader->parameters->len; i++) {
    const Quantity *quantity = reader->parameters->pdata[i];
    g_autofree double *values = quantity_read_whole(quantity, error);
    if (!values)
      return false;
    int64_t width = parameter_count(reader, quantity), count = dataset->trajectories * width;
    for (int64_t j = 0; j < count; j++)
      column[j / width * dataset->facts.parameters + j % width] = (float)values[j];
    column += width;
    Rounding rounding = rounding_begin();
    rounding_add(&rounding, values, count);
    if (!rounding_check(rounding, quantity->name, error))
      return false;
  }
  return true;
}

// ---- Times and coordinates

// Another order of the axes can help only if one of them is as long as the ticks.
static const char *advice_for_length(const Reader *reader, const Quantity *ticks) {
  Shape field = reader->leader->shape;
  for (int axis = 0; axis < field.rank; axis++)
    if (field.size[axis] == shape_count(ticks->shape) ||
        field.size[axis] == ticks->shape.size[ticks->shape.rank - 1])
      return AXES_ADVICE;
  return "Give another data set in its place, or none to count 0, 1, 2...";
}

// A vector, which may be stored as a row or a column, or once for each trajectory.
static bool check_ticks_shape(const Reader *reader, const Quantity *ticks, Axis axis, GError **error) {
  int64_t length = axis_size(reader, axis);
  const Shape allowed[] = {SHAPE(length), SHAPE(1, length), SHAPE(length, 1),
                           SHAPE(axis_size(reader, AXIS_TRAJECTORY), length)};
  for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
    if (shape_equal(ticks->shape, allowed[i]))
      return true;
  g_autofree char *these = quantity_describe(ticks), *field = quantity_describe(reader->leader);
  return fail_with(error, "%s has %" PRId64 " entries, but %s read as \"%s\" has %" PRId64 " %s. %s", these,
                   shape_count(ticks->shape), field, reader->axes, length,
                   axis == AXIS_TIME ? "frames" : "points", advice_for_length(reader, ticks));
}

static const char *advice_for_missing(const Reader *reader, Axis axis) {
  if (axis == AXIS_TIME)
    return "Name the times with `time` or --time, or give none to number the frames";
  if (axis == AXIS_X || reader->layout->axes)
    return COORDINATES_ADVICE ", or give none to number the points";
  return COORDINATES_ADVICE "; or, if that axis is not space, give the "
                            "order on disk with `axes` or --axes";
}

static bool read_ticks(const Reader *reader, const char *name, Axis axis, double *out, GError **error) {
  g_autoptr(Quantity) ticks = open_quantity(reader, name, advice_for_missing(reader, axis), error);
  return ticks && check_ticks_shape(reader, ticks, axis, error) &&
         ticks_read(ticks, axis, axis_size(reader, axis), out, error);
}

static bool read_coordinates(const Reader *reader, Dataset *dataset, GError **error) {
  GStrv names = reader->layout->coordinates;
  int rank = dataset->facts.grid.rank;
  if (reader->positions.count)
    return !dataset->points || positions_read(&reader->positions, dataset, error);
  if (names && !names[0])
    return true;
  if (names && (int)g_strv_length(names) != rank)
    return fail_with(error,
                     "`coordinates` must name one data set for each space axis of \"%s\". " AXES_ADVICE,
                     reader->axes);
  for (int i = 0; i < rank; i++)
    if (!read_ticks(reader, names ? names[i] : axis_letter(AXIS_X + i), AXIS_X + i, dataset->coordinates[i],
                    error))
      return false;
  return true;
}

// ---- Values

typedef struct {
  float *first;              // where the field's first value goes
  int64_t strides[MAX_RANK]; // for each axis on disk, the distance in memory between neighbours
  Rounding rounding;
} Placement;

static Placement place_field(const Reader *reader, const Quantity *field, const Dataset *dataset,
                             int64_t channel) {
  Placement placement = {.first = dataset->values + channel, .rounding = rounding_begin()};
  int64_t sizes[AXIS_KINDS], stride = 1;
  for (Axis axis = AXIS_TRAJECTORY; axis < AXIS_KINDS; axis++)
    sizes[axis] = axis_size(reader, axis);
  sizes[AXIS_COMPONENT] = dataset->facts.channels;
  if (dataset->points)
    sizes[AXIS_POINT] = shape_count(dataset->facts.grid);
  for (int axis = AXIS_COMPONENT; axis >= AXIS_TRAJECTORY; stride *= sizes[axis--])
    if (axes_find(field->order, axis) >= 0)
      placement.strides[axes_find(field->order, axis)] = stride;
  return placement;
}

// Moves a row-major block to its strided place, and gives the end of what it has read.
static const double *scatter(const double *from, float *to, const int64_t *sizes, const int64_t *strides,
                             int rank) {
  for (int64_t i = 0; i < sizes[0]; i++) {
    if (rank == 1)
      to[i * strides[0]] = (float)*from++;
    else
      from = scatter(from, to + i * strides[0], sizes + 1, strides + 1, rank - 1);
  }
  return from;
}

static bool take_values(const ValueBlock *block, void *context, G_GNUC_UNUSED GError **error) {
  Placement *placement = context;
  float *to = placement->first;
  for (int axis = 0; axis < block->shape.rank; axis++)
    to += block->corner[axis] * placement->strides[axis];
  scatter(block->values, to, block->shape.size, placement->strides, block->shape.rank);
  rounding_add(&placement->rounding, block->values, shape_count(block->shape));
  return true;
}

// Zeroes a scattered field's padding, which is the only place where it may be NaN.
static bool clear_padding(const Quantity *field, Dataset *dataset, int64_t channel, GError **error) {
  int64_t padded = shape_count(dataset->facts.grid), components = quantity_size(field, AXIS_COMPONENT);
  for (int64_t row = 0; row < dataset->trajectories * dataset->frames; row++) {
    int64_t trajectory = row / dataset->frames, frame = row % dataset->frames;
    int64_t count = point_count(dataset, trajectory);
    float *values = dataset_frame(dataset, trajectory, frame) + channel;
    for (int64_t point = 0; point < padded; point++)
      for (int64_t component = 0; component < components; component++) {
        float *value = &values[point * dataset->facts.channels + component];
        if (point >= count)
          *value = 0;
        else if (isnan(*value))
          return fail_with(error, "`%s` is NaN at trajectory %" PRId64 ", frame %" PRId64 ", point %" PRId64,
                           field->name, trajectory, frame, point);
      }
  }
  return true;
}

static bool read_fields(const Reader *reader, Dataset *dataset, GError **error) {
  int64_t channel = 0;
  for (guint i = 0; i < reader->fields->len; i++) {
    const Quantity *field = reader->fields->pdata[i];
    Placement placement = place_field(reader, field, dataset, channel);
    if (!quantity_read(field, take_values, &placement, error) ||
        (dataset->points && !clear_padding(field, dataset, channel, error)) ||
        !rounding_check(placement.rounding, field->name, error))
      return false;
    channel += quantity_size(field, AXIS_COMPONENT);
  }
  return true;
}

static bool read_contents(const Reader *reader, Dataset *dataset, GError **error) {
  const char *time = reader->layout->time;
  return (!time || read_ticks(reader, time, AXIS_TIME, dataset->times, error)) &&
         read_coordinates(reader, dataset, error) &&
         (!dataset->values ||
          (read_parameters(reader, dataset, error) && read_fields(reader, dataset, error)));
}

// ---- Files

static Reader reader_begin(const char *path, const Layout *layout, GError **error) {
  return (Reader){.file = hdf5_open(path, error),
                  .layout = layout,
                  .fields = g_ptr_array_new_with_free_func((GDestroyNotify)quantity_close),
                  .parameters = g_ptr_array_new_with_free_func((GDestroyNotify)quantity_close)};
}

// The fields' axes, and the positions if they are scattered.
static bool open_space(Reader *reader, GError **error) {
  return resolve_axes(reader, error) &&
         (axes_find(reader->order, AXIS_POINT) < 0 || open_positions(reader, error));
}

static bool labels_agree(const Reader *reader) {
  AxisOrder labelled;
  return !labelled_order(reader->leader, &labelled) ||
         memcmp(&labelled, &reader->order, sizeof labelled) == 0;
}

// With one channel and no parameters.
static DataFacts space_facts(const Reader *reader) {
  DataFacts facts = {.channels = 1};
  for (Axis axis = AXIS_X; axis <= AXIS_Z; axis++)
    if (axes_find(reader->order, axis) >= 0)
      facts.grid.size[facts.grid.rank++] = axis_size(reader, axis);
  if (reader->positions.count)
    positions_describe(&reader->positions, &facts);
  return facts;
}

static DataFacts gather_facts(const Reader *reader) {
  DataFacts facts = space_facts(reader);
  facts.channels = 0;
  // A size that is capped here is refused with the frame.
  for (guint i = 0; i < reader->fields->len; i++)
    facts.channels += MIN(quantity_size(reader->fields->pdata[i], AXIS_COMPONENT), MAX_ELEMENTS + 1);
  for (guint i = 0; i < reader->parameters->len; i++)
    facts.parameters += parameter_count(reader, reader->parameters->pdata[i]);
  return facts;
}

static Dataset *fail_in_file(const char *path, GError **error) {
  g_prefix_error(error, "%s: ", path);
  return NULL;
}

Dataset *dataset_read(const char *path, const Layout *layout, DataExtent extent, GError **error) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Reader) reader = reader_begin(path, layout, error);
  if (!open_fields(&reader, error) || !open_space(&reader, error) || !open_parameters(&reader, error))
    return fail_in_file(path, error);
  g_autoptr(Dataset) dataset =
      dataset_create(path, axis_size(&reader, AXIS_TRAJECTORY), axis_size(&reader, AXIS_TIME),
                     gather_facts(&reader), extent, error);
  return !dataset || read_contents(&reader, dataset, error) ? g_steal_pointer(&dataset)
                                                            : fail_in_file(path, error);
}

bool file_has_layout(const char *path, const Layout *layout) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Reader) reader = reader_begin(path, layout, NULL);
  if (!open_fields(&reader, NULL) || !open_space(&reader, NULL) || !labels_agree(&reader))
    return false;
  g_autoptr(Dataset) header = dataset_read(path, layout, DATA_HEADER, NULL);
  return header;
}

static Dataset *read_space(const Reader *reader, const char *path, GError **error) {
  int64_t sets =
      reader->positions.count ? quantity_size(reader->positions.quantities[0], AXIS_TRAJECTORY) : 1;
  g_autoptr(Dataset) dataset = dataset_create(path, sets, 1, space_facts(reader), DATA_VALUES, error);
  return !dataset || read_coordinates(reader, dataset, error) ? g_steal_pointer(&dataset)
                                                              : fail_in_file(path, error);
}

// Fields, if the file has them, tell best which axis is which. Their labels win over the layout, which is
// usually that of another file.
Dataset *dataset_read_points(const char *path, const Layout *layout, GError **error) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  Layout chosen = *layout;
  g_auto(Reader) reader = reader_begin(path, &chosen, error);
  if (reader.file < 0)
    return fail_in_file(path, error);
  bool has_fields = open_fields(&reader, NULL);
  if (has_fields && labelled_order(reader.leader, &(AxisOrder){0}))
    chosen.axes = reader.leader->labels;
  if (has_fields && chosen.axes && open_space(&reader, NULL))
    return read_space(&reader, path, error);
  return bare_points_read(reader.file, path, &chosen, error);
}
