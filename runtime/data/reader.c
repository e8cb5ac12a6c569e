#include "runtime/data/reader.h"

#include "runtime/data/bare_points.h"
#include "runtime/data/file_reader.h"
#include "runtime/data/file_series.h"
#include "runtime/data/gaps.h"
#include "runtime/data/joining.h"
#include "runtime/data/mismatches.h"

#include <inttypes.h>

// Only the first file stays open, since there may be more than a process can have. The others are read with
// the layout that was found for it.
typedef struct {
  GPtrArray *paths;
  bool is_series;
  Provenance *provenance;
  FileReader *first;
  Axis axis; // that the files run over
  bool has_markers;
} Reading;

static void reading_clear(Reading *reading) {
  g_clear_pointer(&reading->first, file_reader_close);
  g_clear_pointer(&reading->provenance, provenance_destroy);
  g_clear_pointer(&reading->paths, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static FileReader *open_file(const Reading *reading, guint number, GError **error) {
  return file_reader_open(reading->paths->pdata[number], reading->provenance, reading->is_series, error);
}

static bool reading_begin(Reading *reading, const char *path, const Layout *layout, GError **error) {
  *reading = (Reading){list_data_files(path, error), is_file_series(path), .provenance = provenance_create()};
  reading->provenance->layout = layout_copy(layout);
  return reading->paths && (reading->first = open_file(reading, 0, error));
}

// ---- The header

// Axes that were given say what the files run over. Else they are trajectories, unless each goes on in time
// where the last left off; the axes are then changed to say so, where they can.
static bool choose_axis(Reading *reading, const Layout *given, GError **error) {
  Layout *layout = &reading->provenance->layout;
  AxisOrder order;
  axes_parse(layout->axes, &order, NULL);
  order = axes_keep(order, mask_of(AXIS_TRAJECTORY) | mask_of(AXIS_TIME));
  reading->axis = order.rank ? order.axis[0] : AXIS_TRAJECTORY;
  if (given->axes || reading->paths->len == 1)
    return true;
  g_autoptr(FileReader) second = open_file(reading, 1, error);
  if (!second)
    return false;
  const Dataset *a = reading->first->header, *b = second->header;
  bool goes_on = b->times[0] > a->times[a->frames - 1] || g_strcmp0(a->time_units, b->time_units) != 0;
  reading->axis = goes_on ? AXIS_TIME : AXIS_TRAJECTORY;
  if (!goes_on && !axes_have(order, AXIS_TRAJECTORY)) {
    g_autofree char *own = layout->axes;
    layout->axes = g_strconcat("n,", own, NULL);
  }
  return true;
}

static Dataset *read_header(Reading *reading, const char *name, GError **error) {
  const Layout *layout = &reading->provenance->layout;
  g_auto(Joining) joining = joining_begin(reading->first->header, reading->axis, *layout->time);
  if (reading->axis == AXIS_TIME && reading->paths->len > 1 && layout->initial[0]) {
    fail_with(error, "%s: files that follow each other in time cannot each have an `initial` frame", name);
    return NULL;
  }
  note_mismatches(&reading->first->arrangement, reading->provenance);
  reading->has_markers = file_reader_has_markers(reading->first);
  for (guint i = 1; i < reading->paths->len; i++) {
    g_autoptr(FileReader) next = open_file(reading, i, error);
    if (!next || !joining_add(&joining, next->header, error))
      return NULL;
    const char *path = next->header->name;
    if (!compare_with_first_file(&next->arrangement, path, &reading->first->arrangement, reading->provenance,
                                 error)) {
      g_prefix_error(error, "%s: ", path);
      return NULL;
    }
    reading->has_markers |= file_reader_has_markers(next);
  }
  return joining_header(&joining, name, error);
}

static void name_channels(const Reading *reading) {
  const GPtrArray *fields = reading->first->arrangement.fields;
  for (guint i = 0; i < fields->len; i++) {
    const Quantity *field = fields->pdata[i];
    int64_t count = quantity_size(field, AXIS_COMPONENT);
    for (int64_t component = 0; component < count; component++) {
      g_ptr_array_add(reading->provenance->units, quantity_units(field));
      g_ptr_array_add(reading->provenance->channels,
                      count == 1 ? g_strdup(field->name)
                                 : g_strdup_printf("%s[%" PRId64 "]", field->name, component));
    }
  }
  for (char **name = reading->provenance->layout.coordinates; *name; name++) {
    g_autoptr(Quantity) coordinates = quantity_open(reading->first->arrangement.file, *name, NULL);
    g_ptr_array_add(reading->provenance->coordinate_units, coordinates ? quantity_units(coordinates) : NULL);
  }
}

// ---- The values

static bool check_unchanged(const Dataset *own, const Dataset *dataset, FrameIndex first, GError **error) {
  DataFacts a = own->facts, b = dataset->facts;
  bool fits = first.trajectory + own->trajectories <= dataset->trajectories &&
              first.frame + own->frames <= dataset->frames && a.channels == b.channels &&
              a.statics == b.statics && a.parameters == b.parameters && a.dimensions == b.dimensions &&
              (a.points == POINTS_GRID ? shape_equal(a.grid, b.grid) : a.grid.size[0] <= b.grid.size[0]);
  return fits || fail_with(error, "%s changed while it was read", own->name);
}

static bool read_values(const Reading *reading, Dataset *dataset, bool *saw_missing, GError **error) {
  int64_t count = shape_count(SHAPE(dataset->trajectories, dataset->frames, frame_size(dataset->facts)));
  Store *in_place =
      reading->paths->len == 1 && store_would_stream(count) ? file_reader_map(reading->first) : NULL;
  if (!dataset_allocate(dataset, in_place, error))
    return false;
  FrameIndex first = {0};
  for (guint i = 0; i < reading->paths->len; i++) {
    g_autoptr(FileReader) later = i ? open_file(reading, i, error) : NULL;
    const FileReader *reader = i ? later : reading->first;
    if (!reader || !check_unchanged(reader->header, dataset, first, error) ||
        !file_reader_read(reader, dataset, first, saw_missing, error))
      return false;
    if (reading->axis == AXIS_TIME)
      first.frame += reader->header->frames;
    else
      first.trajectory += reader->header->trajectories;
  }
  return true;
}

Dataset *dataset_read(const char *path, const Layout *layout, DataExtent extent, GError **error) {
  g_auto(Reading) reading = {0};
  if (!reading_begin(&reading, path, layout, error) || !choose_axis(&reading, layout, error))
    return NULL;
  g_autoptr(Dataset) dataset = read_header(&reading, path, error);
  bool saw_missing = false;
  if (!dataset || ((extent == DATA_VALUES || reading.has_markers) &&
                   !read_values(&reading, dataset, &saw_missing, error)))
    return NULL;
  if (dataset->values)
    name_channels(&reading);
  dataset->provenance = g_steal_pointer(&reading.provenance);
  return !saw_missing || mask_gaps(dataset, error) ? g_steal_pointer(&dataset) : NULL;
}

// ---- Other questions

bool file_has_layout(const char *path, const Layout *layout) {
  g_auto(Reading) reading = {0};
  if (!reading_begin(&reading, path, layout, NULL))
    return false;
  const Arrangement *arrangement = &reading.first->arrangement;
  AxisOrder labelled;
  return !arrangement->leader->labels || !axes_parse_field(arrangement->leader->labels, &labelled, NULL) ||
         axes_equal(labelled, arrangement->order);
}

// Fields, if the file has them, tell best which axis is which. Their labels win over the layout, which is
// usually that of another file.
static Dataset *read_points_of_fields(const Container *file, const char *path, const Layout *layout,
                                      GError **error) {
  char *none[] = {NULL}, *plain[] = {"u", NULL};
  Layout chosen = {
      layout->fields ? layout->fields : plain, layout->axes, "", layout->coordinates, none, none, none};
  g_autoptr(Quantity) field = chosen.fields[0] ? quantity_open(file, chosen.fields[0], NULL) : NULL;
  if (field && field->labels)
    chosen.axes = NULL;
  g_auto(Reading) reading = {0};
  bool tells = field && (field->labels || chosen.axes) && reading_begin(&reading, path, &chosen, NULL) &&
               reading.provenance->layout.coordinates[0];
  return tells ? file_reader_points(reading.first, error) : bare_points_read(file, path, layout, error);
}

Dataset *dataset_read_points(const char *path, const Layout *layout, GError **error) {
  g_autoptr(Container) file = container_open(path, error);
  if (file)
    return read_points_of_fields(file, path, layout, error);
  g_prefix_error(error, "%s: ", path);
  return NULL;
}
