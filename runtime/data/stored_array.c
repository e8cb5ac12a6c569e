#include "runtime/data/stored_array.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

enum { VALUES_PER_READ = 1 << 18, SHORTEST_RUN = 256 };

// ---- Opening

static StoredArray *begin(const Container *file, const char *name) {
  StoredArray *array = g_new(StoredArray, 1);
  *array = (StoredArray){
      .file = file, .name = g_strdup(name), .path = g_strndup(name, find_subscript(name) - name), .scale = 1};
  return array;
}

// False if there is nothing of its name, with an error only if there is more to say.
static bool find(StoredArray *array, GError **error) {
  const char *at = strrchr(array->path, '@');
  if (at) {
    g_autofree char *owner = g_strndup(array->path, at - array->path);
    g_auto(Attribute) attribute = container_attribute(array->file, owner, at + 1);
    array->numbers = g_steal_pointer(&attribute.numbers);
  }
  if (array->numbers)
    array->header = (ArrayHeader){.shape = SHAPE(array->numbers->len), .is_numeric = true};
  return array->numbers ||
         array->file->format->open_array(array->file->file, array->path, &array->header, error);
}

bool stored_array_exists(const Container *file, const char *name) {
  g_autoptr(StoredArray) array = begin(file, name);
  g_autoptr(GError) fault = NULL;
  return find(array, &fault) || fault;
}

static bool parse_number(const char *text, double *number) {
  char *end;
  *number = g_ascii_strtod(text, &end);
  return end != text && !end[strspn(end, " ")];
}

// Gives how many numbers the attribute has, which is 0 if it is absent, or -1 and an error.
static int read_numbers(const StoredArray *array, const char *name, double *numbers, int room,
                        GError **error) {
  g_auto(Attribute) attribute = container_attribute(array->file, array->path, name);
  int count = attribute.numbers ? (int)attribute.numbers->len : 0;
  if (attribute.texts && !attribute.texts[1] && room > 0 && parse_number(attribute.texts[0], numbers))
    return 1;
  if (attribute.texts || count > room) {
    fail_with(error, "the attribute `%s` of `%s` is not a number", name, array->path);
    return -1;
  }
  for (int i = 0; i < count; i++)
    numbers[i] = g_array_index(attribute.numbers, double, i);
  return count;
}

static bool add_markers(StoredArray *array, const char *attribute, GError **error) {
  int count = read_numbers(array, attribute, array->markers + array->marker_count,
                           MAX_MARKERS - array->marker_count, error);
  array->marker_count += MAX(count, 0);
  return count >= 0;
}

// Classic NetCDF has only signed integers, and an attribute to say that they are not.
static double find_wrap(const StoredArray *array) {
  g_autofree char *is_unsigned = container_text(array->file, array->path, "_Unsigned");
  const char *type = array->header.type;
  return is_unsigned && g_ascii_strcasecmp(is_unsigned, "true") == 0 && g_str_has_prefix(type, "int")
             ? exp2(g_ascii_strtod(type + strlen("int"), NULL))
             : 0;
}

// The CF conventions; and without a `_FillValue` the format's own, unless it is one that data may well hold:
// zero, or any byte.
static bool read_packing(StoredArray *array, GError **error) {
  array->is_integer = strstr(array->header.type, "int");
  array->wrap = find_wrap(array);
  if (!add_markers(array, "_FillValue", error))
    return false;
  if (!array->marker_count && array->header.fill != 0 && !g_str_has_suffix(array->header.type, "int8") &&
      array->wrap == 0)
    array->markers[array->marker_count++] = array->header.fill;
  return add_markers(array, "missing_value", error) &&
         read_numbers(array, "scale_factor", &array->scale, 1, error) >= 0 &&
         read_numbers(array, "add_offset", &array->offset, 1, error) >= 0;
}

static bool describe(StoredArray *array, GError **error) {
  const Format *format = array->file->format;
  if (!array->header.is_numeric)
    return fail_with(error, "`%s` does not hold real numbers", array->path);
  if (!subscript_parse(array->name, array->header.shape, &array->part, error))
    return false;
  for (int axis = 0; axis < array->header.shape.rank; axis++)
    if (!mask_has(array->part.picked, axis))
      array->shape.size[array->shape.rank++] = array->part.slices[axis].count;
  if (array->shape.rank == 0) {
    array->part.picked &= ~mask_of(0);
    array->shape = SHAPE(1);
  }
  return array->numbers ||
         ((!format->check_storage || format->check_storage(&array->header, array->path, error)) &&
          read_packing(array, error));
}

StoredArray *stored_array_open(const Container *file, const char *name, GError **error) {
  g_autoptr(StoredArray) array = begin(file, name);
  if (find(array, error))
    return describe(array, error) ? g_steal_pointer(&array) : NULL;
  if (error && !*error) {
    g_autofree char *contents = container_summary(file);
    fail_with(error, "there is no %s `%s`; the file holds %s",
              strchr(name, '@') ? "numeric attribute" : "data set", array->path, contents);
  }
  return NULL;
}

void stored_array_close(StoredArray *array) {
  if (array->header.handle && array->file->format->close_array)
    array->file->format->close_array(array->header.handle);
  g_clear_pointer(&array->numbers, g_array_unref);
  g_free(array->name);
  g_free(array->path);
  g_free(array);
}

// ---- Where its values are

static int stored_axis(const StoredArray *array, int axis) {
  int stored = -1;
  for (int kept = -1; kept < axis; kept += !mask_has(array->part.picked, stored))
    stored++;
  return stored;
}

Slice stored_array_slice(const StoredArray *array, int axis) {
  return array->part.slices[stored_axis(array, axis)];
}

Dimension stored_array_dimension(const StoredArray *array, int axis) {
  const Format *format = array->file->format;
  return format->dimension && !array->numbers
             ? format->dimension(array->file->file, &array->header, stored_axis(array, axis))
             : (Dimension){0};
}

char *stored_array_home(const StoredArray *array) {
  return array->file->format->home && !array->numbers ? array->file->format->home(&array->header) : NULL;
}

int64_t stored_array_locate(const StoredArray *array) {
  bool is_plain = !array->numbers && !array->marker_count && array->scale == 1 && array->offset == 0 &&
                  shape_equal(array->shape, array->header.shape);
  return is_plain && array->file->format->locate ? array->file->format->locate(&array->header) : -1;
}

static Box stored_box(const StoredArray *array, const int64_t *corner, Shape shape) {
  Box box = {.shape.rank = array->header.shape.rank};
  for (int stored = 0, axis = 0; stored < box.shape.rank; stored++) {
    Slice slice = array->part.slices[stored];
    bool kept = !mask_has(array->part.picked, stored);
    box.start[stored] = slice.start + (kept ? corner[axis] * slice.step : 0);
    box.step[stored] = slice.step;
    box.shape.size[stored] = kept ? shape.size[axis++] : 1;
  }
  return box;
}

// By whole multiples, up to `most` indices.
static void grow_tile(Shape *tile, int axis, int64_t most) {
  int64_t factor = MAX(1, VALUES_PER_READ / shape_count(*tile));
  factor = MIN(factor, (most - 1) / tile->size[axis] + 1);
  tile->size[axis] *= MAX(factor, 1);
}

// Whole chunks, so that none is inflated twice. The disk wants long runs along its last axis, and a data set
// along its own last axes, which for a MATLAB file are other ones.
Shape stored_array_tile(const StoredArray *array) {
  Shape tile = array->shape, chunk = array->header.chunk;
  for (int axis = 0; axis < tile.rank; axis++) {
    int64_t span = chunk.rank ? chunk.size[stored_axis(array, axis)] : 1;
    tile.size[axis] = MAX(1, MIN(divide_up(span, stored_array_slice(array, axis).step), tile.size[axis]));
  }
  grow_tile(&tile, tile.rank - 1, MIN(array->shape.size[tile.rank - 1], SHORTEST_RUN));
  for (int kind = AXIS_KINDS - 1; kind >= 0; kind--)
    for (int axis = tile.rank - 1; axis >= 0; axis--) {
      if ((array->order.rank ? (int)array->order.axis[axis] : 0) == kind)
        grow_tile(&tile, axis, array->shape.size[axis]);
      tile.size[axis] = MAX(1, MIN(tile.size[axis], array->shape.size[axis]));
    }
  return tile;
}

// ---- Reading

// "trajectory 4, frame 5, x 13" for the first `count` axes, or "index 4" if they have no names.
static char *describe_index(const StoredArray *array, const int64_t *index, int count) {
  GString *text = g_string_new(array->order.rank ? "" : "index ");
  for (int axis = 0; axis < count; axis++) {
    g_string_append(text, axis ? ", " : "");
    if (array->order.rank)
      g_string_append_printf(text, "%s ", axis_noun(array->order.axis[axis]));
    g_string_append_printf(text, "%" PRId64, index[axis]);
  }
  return g_string_free(text, false);
}

static bool fail_at(const StoredArray *array, const int64_t *index, const char *fault, GError **error) {
  g_autofree char *place = describe_index(array, index, array->shape.rank);
  return fail_with(error, "`%s` %s at %s", array->name, fault, place);
}

// Goes through the chunks that the part has values in, from `axis` on; `index` is the first such value's.
static bool check_chunks(const StoredArray *array, int axis, int64_t *index, GError **error) {
  Shape chunk = array->header.chunk;
  if (axis == array->shape.rank) {
    Box box = stored_box(array, index, array->shape);
    for (int stored = 0; stored < chunk.rank; stored++)
      box.start[stored] -= box.start[stored] % chunk.size[stored];
    return array->file->format->is_written(&array->header, box.start) ||
           fail_at(array, index, "was never written", error);
  }
  Slice slice = stored_array_slice(array, axis);
  int64_t span = chunk.size[stored_axis(array, axis)];
  for (index[axis] = 0; index[axis] < slice.count;) {
    if (!check_chunks(array, axis + 1, index, error))
      return false;
    index[axis] += divide_up(span - (slice.start + index[axis] * slice.step) % span, slice.step);
  }
  return true;
}

bool stored_array_check_written(const StoredArray *array, GError **error) {
  const Format *format = array->file->format;
  if (array->numbers || !format->is_written)
    return true;
  if (array->header.chunk.rank)
    return check_chunks(array, 0, (int64_t[MAX_RANK]){0}, error);
  return format->is_written(&array->header, NULL) || fail_with(error, "`%s` was never written", array->name);
}

static bool read_box(const StoredArray *array, const int64_t *corner, Shape shape, double *values,
                     GError **error) {
  Box box = stored_box(array, corner, shape);
  for (int64_t i = 0; array->numbers && i < box.shape.size[0]; i++)
    values[i] = g_array_index(array->numbers, double, box.start[0] + i * box.step[0]);
  return array->numbers || array->file->format->read(array->file->file, &array->header, &box, values, error);
}

// Tries the rows of a box that could not be read, to name the first bad one.
static bool fail_unreadable(const StoredArray *array, const int64_t *corner, Shape shape, double *values,
                            GError **error) {
  int64_t index[MAX_RANK], last = corner[0] + shape.size[0] - 1;
  memcpy(index, corner, shape.rank * sizeof *index);
  shape.size[0] = 1;
  while (index[0] < last && read_box(array, index, shape, values, NULL))
    index[0]++;
  g_autofree char *place = describe_index(array, index, 1);
  g_prefix_error(error, "cannot read `%s` at %s: ", array->name, place);
  return false;
}

static double without_sign(const StoredArray *array, double value) {
  return value < 0 ? value + array->wrap : value;
}

// Floats are compared in single precision, because a marker is often a double that describes float data.
static bool is_marker(const StoredArray *array, double value) {
  for (int i = 0; i < array->marker_count; i++)
    if (array->is_integer
            ? value == without_sign(array, array->markers[i])
            : (float)value == (float)array->markers[i] || (isnan(value) && isnan(array->markers[i])))
      return true;
  return false;
}

// Unpacks a stored value in place, or says what is wrong with it.
static const char *unpack(const StoredArray *array, Acceptance accepted, double *value) {
  *value = without_sign(array, *value);
  if (is_marker(array, *value)) {
    bool may_be_padding = isnan(*value) && accepted & ACCEPT_NAN;
    *value = accepted & ACCEPT_MISSING ? MISSING : *value;
    return accepted & ACCEPT_MISSING || may_be_padding ? NULL : "holds the marker of a missing value";
  }
  *value = *value * array->scale + array->offset;
  if (fabs(*value) <= FLT_MAX)
    return NULL;
  if (isnan(*value))
    return accepted & ACCEPT_NAN ? NULL : "is NaN";
  return isinf(*value) ? "is infinite" : "is too large for float32";
}

bool stored_array_read(const StoredArray *array, const int64_t *corner, Shape shape, Acceptance accepted,
                       double *values, GError **error) {
  if (!read_box(array, corner, shape, values, error))
    return fail_unreadable(array, corner, shape, values, error);
  int64_t i = 0, count = shape_count(shape);
  bool is_unpacked = !array->marker_count && array->wrap == 0 && array->scale == 1 && array->offset == 0;
  while (is_unpacked && i < count && fabs(values[i]) <= FLT_MAX)
    i++;
  for (; i < count; i++) {
    const char *fault = unpack(array, accepted, &values[i]);
    if (!fault)
      continue;
    int64_t index[MAX_RANK];
    shape_unravel(shape, i, index);
    for (int axis = 0; axis < shape.rank; axis++)
      index[axis] += corner[axis];
    return fail_at(array, index, fault, error);
  }
  return true;
}
