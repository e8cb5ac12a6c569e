#include "runtime/data/reader.h"

#include "runtime/data/rounding.h"
#include "runtime/data/stored_array.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  Hdf5Id file;
  const Layout *layout;
  GPtrArray *fields; // of StoredArray
  char *axes;
  AxisOrder order;
} Reader;

static void reader_clear(Reader *reader) {
  g_ptr_array_unref(reader->fields);
  g_free(reader->axes);
  if (reader->file >= 0)
    H5Fclose(reader->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)

static StoredArray *first_field(const Reader *reader) {
  return reader->fields->pdata[0];
}

static int64_t axis_size(const Reader *reader, Axis axis) {
  int place = axes_find(reader->order, axis);
  return place < 0 ? 1 : first_field(reader)->shape.size[place];
}

static char *describe_array(const StoredArray *array) {
  GString *text = g_string_new(NULL);
  g_string_printf(text, "`%s` ", array->name);
  shape_print(text, array->shape);
  return g_string_free(text, false);
}

// Adds what to do about it to an error.
static bool advise(GError **error, const char *advice) {
  if (error) {
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail_with(error, "%s. %s", cause->message, advice);
  }
  return false;
}

#define AXES_ADVICE "Give the order on disk with `axes` or --axes, from n, t, x, y, z and c"

// ---- Fields and their axes

static bool open_fields(Reader *reader, GError **error) {
  if (!reader->layout->fields[0])
    return fail_with(error, "`fields` names no data set");
  for (char **name = reader->layout->fields; *name; name++) {
    StoredArray *field = stored_array_open(reader->file, *name, error);
    if (!field)
      return !hdf5_has(reader->file, *name) && advise(error, "Name the field with `fields` or --fields");
    g_ptr_array_add(reader->fields, field);
    if (!shape_equal(field->shape, first_field(reader)->shape)) {
      g_autofree char *first = describe_array(first_field(reader)), *other = describe_array(field);
      return fail_with(error, "the fields %s and %s differ in shape", first, other);
    }
  }
  return true;
}

// A default is safe only because the lengths of the times and coordinates will be held against it.
static char *choose_axes(const Reader *reader) {
  static const char *const DEFAULTS[AXIS_KINDS + 1] = {
      [2] = "t,x", "n,t,x", "n,t,x,y", "n,t,x,y,z", "n,t,x,y,z,c"};
  const Layout *layout = reader->layout;
  char *stated = layout->axes ? g_strdup(layout->axes) : stored_array_labels(first_field(reader));
  bool checkable = layout->time && (!layout->coordinates || layout->coordinates[0]);
  return stated || !checkable ? stated : g_strdup(DEFAULTS[first_field(reader)->shape.rank]);
}

static bool resolve_axes(Reader *reader, GError **error) {
  g_autofree char *field = describe_array(first_field(reader));
  reader->axes = choose_axes(reader);
  if (!reader->axes)
    return fail_with(error, "nothing tells the axes of %s apart. " AXES_ADVICE, field);
  if (!axes_parse(reader->axes, &reader->order, error))
    return false;
  if (reader->order.rank != first_field(reader)->shape.rank)
    return fail_with(error, "%s cannot have the axes \"%s\". " AXES_ADVICE, field, reader->axes);
  for (Axis axis = AXIS_TRAJECTORY; axis < AXIS_KINDS; axis++)
    if (axis_size(reader, axis) == 0)
      return fail_with(error, "%s is empty: its %s axis has length 0", field, axis_noun(axis));
  for (guint i = 0; i < reader->fields->len; i++)
    ((StoredArray *)reader->fields->pdata[i])->order = reader->order;
  return true;
}

static DataFacts gather_facts(const Reader *reader) {
  DataFacts facts = {.channels = shape_count(SHAPE(axis_size(reader, AXIS_COMPONENT), reader->fields->len))};
  for (Axis axis = AXIS_X; axis <= AXIS_Z; axis++)
    if (axes_find(reader->order, axis) >= 0)
      facts.grid.size[facts.grid.rank++] = axis_size(reader, axis);
  return facts;
}

// ---- Times and coordinates

// Another order of the axes can help only if one of them is as long as the ticks.
static const char *advice_for_length(const Reader *reader, const StoredArray *ticks) {
  Shape field = first_field(reader)->shape;
  for (int axis = 0; axis < field.rank; axis++)
    if (field.size[axis] == shape_count(ticks->shape) ||
        field.size[axis] == ticks->shape.size[ticks->shape.rank - 1])
      return AXES_ADVICE;
  return "Give another data set in its place, or none to count 0, 1, 2...";
}

// A vector, which may be stored as a row or a column, or once for each trajectory.
static bool check_ticks_shape(const Reader *reader, const StoredArray *ticks, Axis axis, GError **error) {
  int64_t length = axis_size(reader, axis);
  const Shape allowed[] = {SHAPE(length), SHAPE(1, length), SHAPE(length, 1),
                           SHAPE(axis_size(reader, AXIS_TRAJECTORY), length)};
  for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
    if (shape_equal(ticks->shape, allowed[i]))
      return true;
  g_autofree char *these = describe_array(ticks), *field = describe_array(first_field(reader));
  return fail_with(error, "%s has %" PRId64 " entries, but %s read as \"%s\" has %" PRId64 " %s. %s", these,
                   shape_count(ticks->shape), field, reader->axes, length,
                   axis == AXIS_TIME ? "frames" : "points", advice_for_length(reader, ticks));
}

// Times increase; coordinates may also fall, as latitudes do.
static bool check_monotonic(const char *name, const double *ticks, int64_t length, Axis axis,
                            GError **error) {
  bool falls = axis != AXIS_TIME && ticks[length - 1] < ticks[0];
  for (int64_t i = 1; i < length; i++)
    if (falls ? ticks[i] >= ticks[i - 1] : ticks[i] <= ticks[i - 1])
      return fail_with(error, "`%s` must %s, but %s[%" PRId64 "] = %.9g follows %s[%" PRId64 "] = %.9g", name,
                       falls ? "decrease" : "increase", name, i, ticks[i], name, i - 1, ticks[i - 1]);
  return true;
}

static const char *advice_for_missing(const Reader *reader, Axis axis) {
  if (axis == AXIS_TIME)
    return "Name the times with `time` or --time, or give none to number the frames";
  if (axis == AXIS_X || reader->layout->axes)
    return "Name the coordinates with `coordinates` or --coordinates, or give none to number the points";
  return "Name the coordinates with `coordinates` or --coordinates; or, if that axis is not space, give the "
         "order on disk with `axes` or --axes";
}

static bool read_ticks(const Reader *reader, const char *name, Axis axis, double *out, GError **error) {
  g_autoptr(StoredArray) ticks = stored_array_open(reader->file, name, error);
  if (!ticks)
    return !hdf5_has(reader->file, name) && advise(error, advice_for_missing(reader, axis));
  if (!check_ticks_shape(reader, ticks, axis, error) || !stored_array_check_written(ticks, error))
    return false;
  g_autofree double *values = stored_array_read(ticks, 0, ticks->shape.size[0], error);
  if (!values)
    return false;
  int64_t length = axis_size(reader, axis);
  for (int64_t i = length; i < shape_count(ticks->shape); i++)
    if (values[i] != values[i % length])
      return fail_with(error, "`%s` differs between trajectories 0 and %" PRId64 ", at index %" PRId64, name,
                       i / length, i % length);
  memcpy(out, values, length * sizeof *out);
  return check_monotonic(name, out, length, axis, error);
}

static bool read_coordinates(const Reader *reader, Dataset *dataset, GError **error) {
  GStrv names = reader->layout->coordinates;
  int rank = dataset->facts.grid.rank;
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

// For each axis on disk, the distance in memory between neighbours.
static void find_strides(const Reader *reader, const Dataset *dataset, int64_t *strides) {
  int64_t stride = 1;
  for (int axis = AXIS_COMPONENT; axis >= AXIS_TRAJECTORY; axis--) {
    int place = axes_find(reader->order, axis);
    if (place >= 0)
      strides[place] = stride;
    stride *= axis == AXIS_COMPONENT ? dataset->facts.channels : axis_size(reader, axis);
  }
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

static bool read_field(const StoredArray *field, const int64_t *strides, float *to, GError **error) {
  if (!stored_array_check_written(field, error))
    return false;
  Rounding rounding = rounding_begin();
  for (int64_t row = 0; row < field->shape.size[0]; row += field->row_step) {
    Shape block = field->shape;
    block.size[0] = MIN(field->row_step, field->shape.size[0] - row);
    g_autofree double *values = stored_array_read(field, row, block.size[0], error);
    if (!values)
      return false;
    scatter(values, to + row * strides[0], block.size, strides, block.rank);
    rounding_add(&rounding, values, shape_count(block));
  }
  return rounding_check(rounding, field->name, error);
}

static bool read_contents(const Reader *reader, Dataset *dataset, GError **error) {
  const char *time = reader->layout->time;
  if ((time && !read_ticks(reader, time, AXIS_TIME, dataset->times, error)) ||
      !read_coordinates(reader, dataset, error))
    return false;
  if (!dataset->values)
    return true;
  int64_t strides[AXIS_KINDS] = {0}, components = axis_size(reader, AXIS_COMPONENT);
  find_strides(reader, dataset, strides);
  for (guint i = 0; i < reader->fields->len; i++)
    if (!read_field(reader->fields->pdata[i], strides, dataset->values + i * components, error))
      return false;
  return true;
}

// ---- Files

static bool reader_open(Reader *reader, const char *path, const Layout *layout, GError **error) {
  *reader = (Reader){.file = hdf5_open(path, error),
                     .layout = layout,
                     .fields = g_ptr_array_new_with_free_func((GDestroyNotify)stored_array_close)};
  return reader->file >= 0 && open_fields(reader, error) && resolve_axes(reader, error);
}

Dataset *dataset_read(const char *path, const Layout *layout, DataExtent extent, GError **error) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Reader) reader = {0};
  if (reader_open(&reader, path, layout, error)) {
    g_autoptr(Dataset) dataset =
        dataset_create(path, axis_size(&reader, AXIS_TRAJECTORY), axis_size(&reader, AXIS_TIME),
                       gather_facts(&reader), extent, error);
    if (!dataset || read_contents(&reader, dataset, error))
      return g_steal_pointer(&dataset);
  }
  g_prefix_error(error, "%s: ", path);
  return NULL;
}

bool file_has_layout(const char *path, const Layout *layout) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Reader) reader = {0};
  if (!reader_open(&reader, path, layout, NULL))
    return false;
  g_autoptr(Dataset) header = dataset_read(path, layout, DATA_HEADER, NULL);
  if (!header)
    return false;
  g_autofree char *labels = stored_array_labels(first_field(&reader));
  AxisOrder labelled;
  return !labels ||
         (axes_parse(labels, &labelled, NULL) && memcmp(&labelled, &reader.order, sizeof labelled) == 0);
}
