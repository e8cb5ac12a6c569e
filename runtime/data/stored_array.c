#include "runtime/data/stored_array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { VALUES_PER_READ = 1 << 18, MAX_STORED_RANK = 6 };

// ---- Opening

static bool is_scalar(Hdf5Id space) {
  return H5Sget_simple_extent_type(space) == H5S_SCALAR;
}

static bool read_shape(StoredArray *array, GError **error) {
  g_auto(Hdf5Id) type = H5Dget_type(array->id);
  if (H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER)
    return fail_with(error, "`%s` does not hold real numbers", array->name);
  g_auto(Hdf5Id) space = H5Dget_space(array->id);
  hsize_t sizes[H5S_MAX_RANK] = {1};
  int rank = is_scalar(space) ? 1 : H5Sget_simple_extent_dims(space, sizes, NULL);
  if (rank < 1 || rank > MAX_STORED_RANK)
    return fail_with(error, "`%s` has %d axes, and must have 1 to %d", array->name, rank, MAX_STORED_RANK);
  array->shape.rank = rank;
  for (int axis = 0; axis < rank; axis++)
    array->shape.size[axis] = (int64_t)MIN(sizes[axis], (hsize_t)INT64_MAX);
  return true;
}

static bool check_storage(const StoredArray *array, Hdf5Id creation, GError **error) {
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    return fail_with(error,
                     "`%s` is a virtual data set, whose missing sources would read as zeros; "
                     "copy it with h5repack -l CONTI",
                     array->name);
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    char name[64] = "";
    H5Z_filter_t filter = H5Pget_filter2(creation, i, NULL, NULL, NULL, sizeof name, name, NULL);
    if (H5Zfilter_avail(filter) <= 0)
      return fail_with(error,
                       "`%s` needs HDF5 filter %d (%s), which is not installed; "
                       "store it with gzip, or set HDF5_PLUGIN_PATH",
                       array->name, filter, name);
  }
  return true;
}

// Whole chunks, so that none is inflated twice.
static int64_t choose_row_step(const StoredArray *array, Hdf5Id creation) {
  hsize_t chunk[H5S_MAX_RANK];
  if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0)
    return (int64_t)chunk[0];
  int64_t row_size = shape_count(shape_remove(array->shape, 0));
  return MAX(1, VALUES_PER_READ / MAX(1, row_size));
}

// Gives how many numbers the attribute has, which is 0 if it is absent, or -1 and an error.
static int read_attribute(const StoredArray *array, const char *name, double *numbers, int room,
                          GError **error) {
  if (H5Aexists(array->id, name) <= 0)
    return 0;
  g_auto(Hdf5Id) attribute = H5Aopen(array->id, name, H5P_DEFAULT);
  g_auto(Hdf5Id) space = H5Aget_space(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count >= 1 && count <= room && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0)
    return (int)count;
  fail_with(error, "the attribute `%s` of `%s` is not a number", name, array->name);
  return -1;
}

static bool add_markers(StoredArray *array, const char *attribute, GError **error) {
  int count = read_attribute(array, attribute, array->markers + array->marker_count,
                             MAX_MARKERS - array->marker_count, error);
  array->marker_count += MAX(count, 0);
  return count >= 0;
}

// The CF conventions, and HDF5's own fill value unless it is the zero that data may well hold.
static bool read_packing(StoredArray *array, Hdf5Id creation, GError **error) {
  double fill = 0;
  if (H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0 && fill != 0)
    array->markers[array->marker_count++] = fill;
  return add_markers(array, "_FillValue", error) && add_markers(array, "missing_value", error) &&
         read_attribute(array, "scale_factor", &array->scale, 1, error) >= 0 &&
         read_attribute(array, "add_offset", &array->offset, 1, error) >= 0;
}

StoredArray *stored_array_open(Hdf5Id file, const char *name, GError **error) {
  g_autoptr(StoredArray) array = g_new(StoredArray, 1);
  *array = (StoredArray){.id = H5Dopen2(file, name, H5P_DEFAULT), .name = g_strdup(name), .scale = 1};
  if (array->id < 0) {
    g_autofree char *contents = hdf5_list_contents(file);
    fail_with(error, "there is no data set `%s`; the file holds %s", name, contents);
    return NULL;
  }
  g_auto(Hdf5Id) creation = H5Dget_create_plist(array->id);
  if (!read_shape(array, error) || !check_storage(array, creation, error) ||
      !read_packing(array, creation, error))
    return NULL;
  array->row_step = choose_row_step(array, creation);
  return g_steal_pointer(&array);
}

void stored_array_close(StoredArray *array) {
  if (array->id >= 0)
    H5Dclose(array->id);
  g_free(array->name);
  g_free(array);
}

// Not through H5DSget_label, which trusts the attribute's type and length.
char *stored_array_labels(const StoredArray *array) {
  g_auto(Hdf5Id) attribute = H5Aopen(array->id, "DIMENSION_LABELS", H5P_DEFAULT);
  if (attribute < 0)
    return NULL;
  g_auto(Hdf5Id) type = H5Aget_type(attribute);
  g_auto(Hdf5Id) space = H5Aget_space(attribute);
  char *labels[MAX_STORED_RANK + 1] = {0};
  if (H5Tis_variable_str(type) <= 0 || H5Sget_simple_extent_npoints(space) != array->shape.rank ||
      H5Aread(attribute, type, labels) < 0)
    return NULL;
  g_autofree char *text = g_strjoinv(",", labels);
  for (int axis = 0; axis < array->shape.rank; axis++)
    H5free_memory(labels[axis]);
  AxisOrder order;
  return axes_parse(text, &order, NULL) && order.rank == array->shape.rank ? g_steal_pointer(&text) : NULL;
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

static bool check_chunks(const StoredArray *array, const hsize_t *chunk, GError **error) {
  Shape chunks = array->shape;
  for (int axis = 0; axis < chunks.rank; axis++)
    chunks.size[axis] = divide_up(chunks.size[axis], (int64_t)chunk[axis]);
  for (int64_t position = 0; position < shape_count(chunks); position++) {
    int64_t index[MAX_RANK];
    hsize_t corner[MAX_RANK], bytes = 0;
    shape_unravel(chunks, position, index);
    for (int axis = 0; axis < chunks.rank; axis++)
      corner[axis] = index[axis] *= (int64_t)chunk[axis];
    if (H5Dget_chunk_storage_size(array->id, corner, &bytes) < 0 || bytes == 0)
      return fail_at(array, index, "was never written", error);
  }
  return true;
}

bool stored_array_check_written(const StoredArray *array, GError **error) {
  g_auto(Hdf5Id) creation = H5Dget_create_plist(array->id);
  hsize_t chunk[H5S_MAX_RANK];
  if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0)
    return check_chunks(array, chunk, error);
  return H5Dget_storage_size(array->id) > 0 || fail_with(error, "`%s` was never written", array->name);
}

static bool read_rows(const StoredArray *array, int64_t first_row, int64_t rows, double *values,
                      GError **error) {
  hsize_t start[MAX_RANK] = {first_row}, count[MAX_RANK] = {rows};
  for (int axis = 1; axis < array->shape.rank; axis++)
    count[axis] = array->shape.size[axis];
  g_auto(Hdf5Id) in_memory = H5Screate_simple(array->shape.rank, count, NULL);
  g_auto(Hdf5Id) on_disk = H5Dget_space(array->id);
  if ((is_scalar(on_disk) || H5Sselect_hyperslab(on_disk, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
      H5Dread(array->id, H5T_NATIVE_DOUBLE, in_memory, on_disk, H5P_DEFAULT, values) >= 0)
    return true;
  g_autofree char *place = describe_index(array, (int64_t[MAX_RANK]){first_row}, 1);
  return hdf5_fail(error, "cannot read `%s` %s %s", array->name, rows == 1 ? "at" : "in the block from",
                   place);
}

// Unpacks a stored value in place, or says what is wrong with it.
static const char *unpack(const StoredArray *array, double *value) {
  // In single precision, because a marker is often a double that describes float data.
  for (int i = 0; i < array->marker_count; i++)
    if ((float)*value == (float)array->markers[i])
      return "holds the marker of a missing value";
  *value = *value * array->scale + array->offset;
  if (fabs(*value) <= FLT_MAX)
    return NULL;
  if (isnan(*value))
    return array->allows_nan ? NULL : "is NaN";
  return isinf(*value) ? "is infinite" : "is too large for float32";
}

double *stored_array_read(const StoredArray *array, int64_t first_row, int64_t rows, GError **error) {
  int64_t row_size = shape_count(shape_remove(array->shape, 0)), count = shape_count(SHAPE(rows, row_size));
  g_autofree double *values = g_try_new(double, count);
  if (!values) {
    fail_with(error, "there is not enough memory to read `%s`", array->name);
    return NULL;
  }
  if (!read_rows(array, first_row, rows, values, error))
    return NULL;
  for (int64_t i = 0; i < count; i++) {
    const char *fault = unpack(array, &values[i]);
    if (fault) {
      int64_t index[MAX_RANK];
      shape_unravel(array->shape, first_row * row_size + i, index);
      fail_at(array, index, fault, error);
      return NULL;
    }
  }
  return g_steal_pointer(&values);
}
