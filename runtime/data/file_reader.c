#include "runtime/data/file_reader.h"

#include "runtime/data/placement.h"
#include "runtime/data/recognition.h"
#include "runtime/data/rounding.h"
#include "runtime/data/ticks.h"

#include <inttypes.h>
#include <string.h>

// ---- Times and coordinates

// Another order of the axes can help only if one of them is as long as the ticks.
static const char *advice_for_length(const Quantity *field, const Quantity *ticks) {
  for (int place = 0; place < field->shape.rank; place++)
    if (ticks_fit(ticks->shape, field->slices[place]))
      return AXES_ADVICE;
  return "Give another data set in its place, or none to count 0, 1, 2...";
}

static Slice slice_of(const Arrangement *arrangement, Axis axis) {
  Slice slice = quantity_slice(arrangement->leader, axis);
  return slice.count == arrangement->size[axis] ? slice : whole_axis(arrangement->size[axis]);
}

// If the ticks have the shape of the whole grid on disk, the place of the axis in it; else -1.
static int place_in_mesh(const Arrangement *arrangement, Shape ticks, Axis axis) {
  AxisOrder grid = axes_keep(arrangement->order, mask_of(AXIS_X) | mask_of(AXIS_Y) | mask_of(AXIS_Z));
  bool fits = grid.rank > 1 && ticks.rank == grid.rank;
  for (int place = 0; fits && place < grid.rank; place++)
    fits = ticks.size[place] == slice_of(arrangement, grid.axis[place]).length;
  return fits ? axes_find(grid, axis) : -1;
}

static bool read_ticks(const Arrangement *arrangement, const char *name, Axis axis, double *out,
                       GError **error) {
  Slice slice = slice_of(arrangement, axis);
  if (axis == AXIS_TIME && is_time_span(name))
    return time_span_read(arrangement->file, name, slice, out, error);
  const char *advice = axis == AXIS_TIME
                           ? "Name the times with `time` or --time, or give none to number the frames"
                           : COORDINATES_ADVICE ", or give none to number the points";
  g_autoptr(Quantity) ticks = arrangement_open_quantity(arrangement, name, advice, error);
  if (!ticks)
    return false;
  int place = place_in_mesh(arrangement, ticks->shape, axis);
  // A row for each trajectory may have the grid's shape by chance.
  if (place >= 0)
    return (ticks_fit(ticks->shape, slice) && ticks_read(ticks, axis, slice, out, NULL)) ||
           mesh_ticks_read(ticks, place, axis, slice, out, error) ||
           add_advice(error, AXES_ADVICE "; for a curved grid, give none for `coordinates` or --coordinates");
  if (ticks_fit(ticks->shape, slice))
    return ticks_read(ticks, axis, slice, out, error) || add_advice(error, advice);
  g_autofree char *these = quantity_describe(ticks), *field = quantity_describe(arrangement->leader);
  return fail_with(error, "%s has %" PRId64 " entries, but %s read as \"%s\" has %" PRId64 " %s. %s", these,
                   shape_count(ticks->shape), field, arrangement->layout->axes, slice.count,
                   axis == AXIS_TIME ? "frames" : "points", advice_for_length(arrangement->leader, ticks));
}

// An initial frame lies one step before the next.
static bool read_times(const FileReader *reader, GError **error) {
  const char *name = reader->arrangement.layout->time;
  Dataset *header = reader->header;
  bool has_initial = reader->arrangement.initial->len;
  double *times = header->times;
  if (!*name)
    return true;
  if (!read_ticks(&reader->arrangement, name, AXIS_TIME, times + has_initial, error))
    return false;
  if (has_initial)
    times[0] = times[1] - (header->frames > 2 ? times[2] - times[1] : 1);
  g_autofree char *owner = g_strndup(name, find_subscript(name) - name);
  header->time_units = container_text(reader->file, owner, "units");
  header->calendar = container_text(reader->file, owner, "calendar");
  return true;
}

static void reverse(double *ticks, int64_t count) {
  for (int64_t i = 0; i < count / 2; i++) {
    double first = ticks[i];
    ticks[i] = ticks[count - 1 - i];
    ticks[count - 1 - i] = first;
  }
}

static bool read_grid(FileReader *reader, GError **error) {
  const Layout *layout = reader->arrangement.layout;
  Shape grid = reader->header->facts.grid;
  if (reader->arrangement.positions.count || !layout->coordinates[0])
    return true;
  if ((int)g_strv_length(layout->coordinates) != grid.rank)
    return fail_with(error,
                     "`coordinates` must name one data set for each space axis of \"%s\". " AXES_ADVICE,
                     layout->axes);
  for (int i = 0; i < grid.rank; i++) {
    double *ticks = reader->header->coordinates[i];
    if (!read_ticks(&reader->arrangement, layout->coordinates[i], AXIS_X + i, ticks, error))
      return false;
    if (ticks[grid.size[i] - 1] < ticks[0]) {
      reader->reversed |= mask_of(AXIS_X + i);
      reverse(ticks, grid.size[i]);
    }
  }
  return true;
}

// ---- Opening

static void add_file(Provenance *provenance, const char *path) {
  if (path &&
      (!provenance->files->len || !g_str_equal(provenance->files->pdata[provenance->files->len - 1], path)))
    g_ptr_array_add(provenance->files, g_strdup(path));
}

static void add_linked_files(Provenance *provenance, const GPtrArray *quantities) {
  for (guint i = 0; i < quantities->len; i++) {
    const GArray *pieces = ((const Quantity *)quantities->pdata[i])->pieces;
    for (guint j = 0; j < pieces->len; j++)
      add_file(provenance, g_array_index(pieces, Piece, j).home);
  }
}

static bool is_complete(const Layout *layout) {
  return layout->fields && layout->fields[0] && layout->axes && layout->time && layout->coordinates &&
         layout->parameters && layout->statics && layout->initial;
}

static bool name_file(const char *path, GError **error) {
  g_prefix_error(error, "%s: ", path);
  return false;
}

FileReader *file_reader_open(const char *path, Provenance *provenance, bool in_series, GError **error) {
  g_autoptr(FileReader) reader = g_new0(FileReader, 1);
  Arrangement *arrangement = &reader->arrangement;
  if (!(reader->file = container_open(path, error)) ||
      !(is_complete(&provenance->layout) || complete_layout(reader->file, provenance, error)) ||
      !arrangement_open(arrangement, reader->file, &provenance->layout, in_series, error)) {
    name_file(path, error);
    return NULL;
  }
  add_file(provenance, path);
  add_linked_files(provenance, arrangement->fields);
  add_linked_files(provenance, arrangement->statics);
  add_linked_files(provenance, arrangement->initial);
  add_linked_files(provenance, arrangement->parameters);
  int64_t frames = MIN(arrangement->size[AXIS_TIME], INT64_MAX - 1) + (arrangement->initial->len > 0);
  reader->header = dataset_create(path, arrangement->size[AXIS_TRAJECTORY], frames,
                                  arrangement_facts(arrangement), DATA_HEADER, error);
  bool read =
      reader->header && ((read_times(reader, error) && read_grid(reader, error)) || name_file(path, error));
  return read ? g_steal_pointer(&reader) : NULL;
}

void file_reader_close(FileReader *reader) {
  g_clear_pointer(&reader->header, dataset_destroy);
  arrangement_clear(&reader->arrangement);
  g_clear_pointer(&reader->file, container_close);
  g_free(reader);
}

bool file_reader_has_markers(const FileReader *reader) {
  const Arrangement *arrangement = &reader->arrangement;
  const GPtrArray *lists[] = {arrangement->fields, arrangement->initial, arrangement->statics};
  for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
    for (guint i = 0; i < lists[list]->len; i++)
      if (((const Quantity *)lists[list]->pdata[i])->has_markers)
        return true;
  return false;
}

// ---- Values

Dataset *file_reader_points(const FileReader *reader, GError **error) {
  const Dataset *header = reader->header;
  DataFacts facts = header->facts;
  facts = (DataFacts){facts.grid, 1, facts.points, .dimensions = facts.dimensions};
  g_autoptr(Dataset) points =
      dataset_create(header->name, point_set_count(header), 1, facts, DATA_VALUES, error);
  if (!points)
    return NULL;
  dataset_copy_grid(points, header);
  bool read = !points->points || positions_read(&reader->arrangement.positions, points, error) ||
              name_file(header->name, error);
  return read ? g_steal_pointer(&points) : NULL;
}

static bool read_scattered_points(const FileReader *reader, Dataset *dataset, FrameIndex first,
                                  GError **error) {
  g_autoptr(Dataset) own = file_reader_points(reader, error);
  if (!own)
    return false;
  int64_t sets = dataset->facts.points == POINTS_OWN ? reader->header->trajectories : 1;
  for (int64_t set = 0; set < sets; set++) {
    int64_t count = point_count(own, set), trajectory = first.trajectory + set;
    size_t bytes = count * dataset->facts.dimensions * sizeof(float);
    if (first.frame == 0) {
      memcpy(scattered_points(dataset, trajectory), scattered_points(own, set), bytes);
      pad_points(dataset, trajectory, count);
    } else if (count != point_count(dataset, trajectory) ||
               memcmp(scattered_points(dataset, trajectory), scattered_points(own, set), bytes) != 0) {
      return fail_with(
          error, "%s: its points differ from those of the first file; points that move are not supported",
          own->name);
    }
  }
  return true;
}

static bool read_parameters(const FileReader *reader, Dataset *dataset, int64_t first, GError **error) {
  const Arrangement *arrangement = &reader->arrangement;
  int64_t column = 0;
  for (guint i = 0; i < arrangement->parameters->len; i++) {
    const Quantity *quantity = arrangement->parameters->pdata[i];
    g_autofree double *values = quantity_read_whole(quantity, error);
    if (!values)
      return false;
    Rounding rounding = rounding_begin();
    rounding_add(&rounding, values, shape_count(quantity->shape));
    if (!rounding_check(rounding, quantity->name, error))
      return false;
    int64_t width = parameter_width(arrangement, quantity);
    for (int64_t n = 0; n < reader->header->trajectories; n++)
      for (int64_t j = 0; j < width; j++)
        dataset_row(dataset, TABLE_PARAMETERS, first + n)[column + j] =
            (float)values[parameter_start(arrangement, quantity, n) + j];
    column += width;
  }
  return true;
}

static bool place_all(const GPtrArray *quantities, Placement placement, bool *saw_missing, GError **error) {
  for (guint i = 0; i < quantities->len; i++) {
    if (!place_quantity(quantities->pdata[i], &placement, error))
      return false;
    placement.channel += quantity_size(quantities->pdata[i], AXIS_COMPONENT);
  }
  *saw_missing |= placement.saw_missing;
  return true;
}

static char *digest_table(const Dataset *dataset, Table table) {
  DataFacts facts = dataset->facts;
  int64_t width = table == TABLE_PARAMETERS ? facts.parameters : shape_count(facts.grid) * facts.statics;
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
  for (int64_t n = 0; width && n < dataset->trajectories; n++)
    g_checksum_update(checksum, (const guchar *)dataset_row(dataset, table, n),
                      (gssize)(width * sizeof(float)));
  return g_strdup(g_checksum_get_string(checksum));
}

// A file of later frames must leave the table as it finds it. A digest shows that without a second table,
// which might not fit in memory.
static bool read_steady(const FileReader *reader, Placement placement, bool *saw_missing, GError **error) {
  Dataset *dataset = placement.dataset;
  bool are_parameters = placement.table == TABLE_PARAMETERS, is_later = placement.first.frame > 0;
  g_autofree char *before = is_later ? digest_table(dataset, placement.table) : NULL;
  if (!(are_parameters ? read_parameters(reader, dataset, placement.first.trajectory, error)
                       : place_all(reader->arrangement.statics, placement, saw_missing, error)))
    return false;
  g_autofree char *after = is_later ? digest_table(dataset, placement.table) : NULL;
  const char *argument = are_parameters ? "parameters" : "statics";
  return g_strcmp0(before, after) == 0 ||
         fail_with(error,
                   "its `%s` differ from those of the first file, whose frames it goes on from. If the files "
                   "hold trajectories, begin `axes` or --axes with n; or give none for `%s` or --%s",
                   argument, argument, argument);
}

bool file_reader_read(const FileReader *reader, Dataset *dataset, FrameIndex first, bool *saw_missing,
                      GError **error) {
  const Arrangement *arrangement = &reader->arrangement;
  if (dataset->points && !read_scattered_points(reader, dataset, first, error))
    return false;
  Placement initial = {
      dataset, TABLE_VALUES, first, reader->header->trajectories, 1, .reversed = reader->reversed};
  Placement parameters = initial, statics = initial, fields = initial;
  parameters.table = TABLE_PARAMETERS;
  statics.table = TABLE_STATICS;
  fields.first.frame += arrangement->initial->len > 0;
  fields.frames = arrangement->size[AXIS_TIME];
  bool read = read_steady(reader, parameters, saw_missing, error) &&
              read_steady(reader, statics, saw_missing, error) &&
              place_all(arrangement->initial, initial, saw_missing, error);
  if (read && store_is_writable(dataset->stores[TABLE_VALUES]))
    read = place_all(arrangement->fields, fields, saw_missing, error);
  else if (read)
    read = check_quantity(arrangement->leader, error);
  return read || name_file(reader->header->name, error);
}

Store *file_reader_map(const FileReader *reader) {
  const Arrangement *arrangement = &reader->arrangement;
  const Quantity *field = arrangement->leader;
  bool is_plain = arrangement->fields->len == 1 && !arrangement->initial->len &&
                  !arrangement->positions.count && !field->is_series && !reader->reversed &&
                  !file_reader_has_markers(reader);
  AxisOrder order = axes_keep(arrangement->order, ~mask_of(AXIS_UNIT));
  for (int place = 1; place < order.rank; place++)
    is_plain &= order.axis[place - 1] <= order.axis[place];
  g_autoptr(StoredArray) array = is_plain ? stored_array_open(reader->file, field->name, NULL) : NULL;
  int64_t offset = array ? stored_array_locate(array) : -1;
  const char *home = g_array_index(field->pieces, Piece, 0).home;
  return offset >= 0 && offset % sizeof(float) == 0 && home
             ? store_open(home, offset, shape_count(field->shape), NULL)
             : NULL;
}
