#include "runtime/data/writer.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/files/output.h"

#include <hdf5_hl.h>
#include <math.h>
#include <string.h>

enum { VALUES_PER_WRITE = 1 << 18 };

typedef struct {
  int rank;
  const char *name[MAX_RANK];
  hsize_t size[MAX_RANK];
  const double *ticks[MAX_RANK]; // NULL: they count from 0
} Dimensions;

static void add_dimension(Dimensions *dimensions, const char *name, int64_t size, const double *ticks) {
  dimensions->name[dimensions->rank] = name;
  dimensions->size[dimensions->rank] = size;
  dimensions->ticks[dimensions->rank++] = ticks;
}

static Dimensions frame_dimensions(const Dataset *dataset) {
  Dimensions dimensions = {0};
  add_dimension(&dimensions, axis_letter(AXIS_TRAJECTORY), dataset->trajectories, NULL);
  add_dimension(&dimensions, axis_letter(AXIS_TIME), dataset->frames, dataset->times);
  return dimensions;
}

// ---- Arrays

static bool write_ticks(Hdf5Id file, const char *name, hsize_t size, const double *ticks) {
  if (ticks)
    return H5LTmake_dataset_double(file, name, 1, &size, ticks) >= 0;
  g_autofree long *numbers = g_new(long, size);
  for (hsize_t i = 0; i < size; i++)
    numbers[i] = (long)i;
  return H5LTmake_dataset_long(file, name, 1, &size, numbers) >= 0;
}

// The first array that has a dimension writes its scale.
static bool attach_scale(Hdf5Id file, Hdf5Id array, const Dimensions *dimensions, int place) {
  const char *name = dimensions->name[place];
  bool is_new = !hdf5_has(file, name);
  if (is_new && !write_ticks(file, name, dimensions->size[place], dimensions->ticks[place]))
    return false;
  g_auto(Hdf5Id) scale = H5Dopen2(file, name, H5P_DEFAULT);
  return (!is_new || H5DSset_scale(scale, name) >= 0) && H5DSattach_scale(array, scale, place) >= 0 &&
         H5DSset_label(array, place, name) >= 0;
}

static Hdf5Id create_array(Hdf5Id file, const char *name, const Dimensions *dimensions) {
  g_auto(Hdf5Id) space = H5Screate_simple(dimensions->rank, dimensions->size, NULL);
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  g_auto(Hdf5Id) array = H5Dcreate2(file, name, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  for (int place = 0; place < dimensions->rank; place++)
    if (array < 0 || !attach_scale(file, array, dimensions, place))
      return H5I_INVALID_HID;
  H5Iinc_ref(array);
  return array;
}

// `corner` has the indices of the first axes. Of the last of those `count` are written, and of later axes
// all.
static bool write_slab(Hdf5Id array, Shape corner, int64_t count, const float *values) {
  g_auto(Hdf5Id) on_disk = H5Dget_space(array);
  hsize_t start[MAX_RANK] = {0}, sizes[MAX_RANK];
  int rank = H5Sget_simple_extent_dims(on_disk, sizes, NULL);
  for (int axis = 0; axis < corner.rank; axis++) {
    start[axis] = corner.size[axis];
    sizes[axis] = axis + 1 == corner.rank ? count : 1;
  }
  g_auto(Hdf5Id) in_memory = H5Screate_simple(rank, sizes, NULL);
  return H5Sselect_hyperslab(on_disk, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0 &&
         H5Dwrite(array, H5T_NATIVE_FLOAT, in_memory, on_disk, H5P_DEFAULT, values) >= 0;
}

// The points that a frame has on disk.
static int64_t most_points(const Dataset *dataset) {
  int64_t most = 0;
  for (int64_t set = 0; set < point_set_count(dataset); set++)
    most = MAX(most, point_count(dataset, set));
  return most;
}

// A few rows at a time, so that streamed data never is in memory whole. What is masked becomes NaN. The array
// of a header only gets its place in the file.
static bool write_rows(Hdf5Id array, const Dataset *dataset, Table table) {
  bool has_frames = table == TABLE_VALUES;
  int64_t frames = has_frames ? dataset->frames : 1, points = most_points(dataset);
  int64_t channels = has_frames ? dataset->facts.channels : dataset->facts.statics, width = points * channels;
  int64_t step = CLAMP(VALUES_PER_WRITE / MAX(width, 1), 1, frames);
  g_autofree float *slab = g_try_new(float, step *width);
  for (int64_t n = 0; slab && dataset->values && n < dataset->trajectories; n++)
    for (int64_t first = 0; first < frames; first += step) {
      int64_t count = MIN(step, frames - first);
      const float *mask = dataset_row(dataset, TABLE_MASK, n);
      for (int64_t row = 0; row < count; row++) {
        float *to = memcpy(slab + row * width, dataset_row(dataset, table, n * frames + first + row),
                           width * sizeof(float));
        for (int64_t i = 0; i < width; i++)
          to[i] = (!mask || mask[i / channels] != 0) && to[i] != MISSING ? to[i] : NAN;
      }
      if (!write_slab(array, has_frames ? SHAPE(n, first) : SHAPE(n), count, slab))
        return false;
    }
  return slab && array >= 0;
}

// ---- The parts of a file

static bool write_positions(Hdf5Id file, const Dataset *dataset, int axis) {
  int64_t sets = point_set_count(dataset), length = most_points(dataset);
  bool are_own = dataset->facts.points == POINTS_OWN;
  Dimensions dimensions = {0};
  if (are_own)
    add_dimension(&dimensions, axis_letter(AXIS_TRAJECTORY), sets, NULL);
  add_dimension(&dimensions, axis_letter(AXIS_POINT), length, NULL);
  g_auto(Hdf5Id) array = create_array(file, axis_letter(AXIS_X + axis), &dimensions);
  g_autofree float *row = g_new(float, length);
  for (int64_t set = 0; set < sets; set++) {
    const float *points = scattered_points(dataset, set);
    for (int64_t i = 0, count = point_count(dataset, set); i < length; i++)
      row[i] = i < count ? points[i * dataset->facts.dimensions + axis] : NAN;
    if (!write_slab(array, are_own ? SHAPE(set) : SCALAR_SHAPE, 1, row))
      return false;
  }
  return true;
}

// The attributes are how the CF conventions, and so xarray, know the positions and the missing values.
static bool write_field(Hdf5Id file, const char *name, const Dataset *dataset, Table table) {
  static const char *const COORDINATES[] = {"x", "x y", "x y z"};
  DataFacts facts = dataset->facts;
  Dimensions dimensions = frame_dimensions(dataset);
  dimensions.rank -= table == TABLE_STATICS;
  for (int i = 0; facts.points == POINTS_GRID && i < facts.grid.rank; i++)
    add_dimension(&dimensions, axis_letter(AXIS_X + i), facts.grid.size[i], dataset->coordinates[i]);
  if (facts.points != POINTS_GRID)
    add_dimension(&dimensions, axis_letter(AXIS_POINT), most_points(dataset), NULL);
  if (table == TABLE_STATICS)
    add_dimension(&dimensions, "s", facts.statics, NULL);
  else if (facts.channels > 1)
    add_dimension(&dimensions, axis_letter(AXIS_COMPONENT), facts.channels, NULL);
  g_auto(Hdf5Id) array = create_array(file, name, &dimensions);
  return write_rows(array, dataset, table) &&
         (!facts.has_gaps || H5LTset_attribute_float(file, name, "_FillValue", &(float){NAN}, 1) >= 0) &&
         (facts.points == POINTS_GRID ||
          H5LTset_attribute_string(file, name, "coordinates", COORDINATES[facts.dimensions - 1]) >= 0);
}

static bool write_parameters(Hdf5Id file, const Dataset *dataset) {
  Dimensions dimensions = {0};
  add_dimension(&dimensions, axis_letter(AXIS_TRAJECTORY), dataset->trajectories, NULL);
  add_dimension(&dimensions, "k", dataset->facts.parameters, NULL);
  g_auto(Hdf5Id) array = create_array(file, PLAIN_PARAMETERS, &dimensions);
  return write_slab(array, SCALAR_SHAPE, 1, dataset->parameters);
}

static bool write_latent(Hdf5Id file, const Dataset *dataset, const Dataset *latent) {
  static const char *const NAMES[MAX_SPACE_AXES] = {"latent_0", "latent_1", "latent_2"};
  Dimensions dimensions = frame_dimensions(dataset);
  for (int i = 0; i < MIN(latent->facts.grid.rank, MAX_SPACE_AXES); i++)
    add_dimension(&dimensions, NAMES[i], latent->facts.grid.size[i], NULL);
  add_dimension(&dimensions, "latent_c", latent->facts.channels, NULL);
  g_auto(Hdf5Id) array = create_array(file, hdf5_has(file, "z") ? "latent" : "z", &dimensions);
  return write_rows(array, latent, TABLE_VALUES);
}

static bool write_contents(Hdf5Id file, const Dataset *dataset, Companions companions) {
  for (int axis = 0; dataset->facts.points != POINTS_GRID && axis < dataset->facts.dimensions; axis++)
    if (!write_positions(file, dataset, axis))
      return false;
  return write_field(file, "u", dataset, TABLE_VALUES) &&
         (!dataset->time_units || H5LTset_attribute_string(file, "t", "units", dataset->time_units) >= 0) &&
         (!dataset->calendar || H5LTset_attribute_string(file, "t", "calendar", dataset->calendar) >= 0) &&
         (!dataset->facts.statics || write_field(file, PLAIN_STATICS, dataset, TABLE_STATICS)) &&
         (!dataset->facts.parameters || write_parameters(file, dataset)) &&
         (!companions.spread || write_field(file, "spread", companions.spread, TABLE_VALUES)) &&
         (!companions.latent || write_latent(file, dataset, companions.latent));
}

// No less than the file will take.
static int64_t estimate_bytes(const Dataset *dataset) {
  enum { METADATA_BYTES = 64 << 10 };
  if (!dataset)
    return 0;
  int64_t numbers = 2 * (dataset->trajectories + dataset->frames + frame_size(dataset->facts));
  for (Table table = TABLE_VALUES; table < TABLE_KINDS; table++)
    numbers += shape_count(table_shape(dataset, table));
  return numbers * (int64_t)sizeof(float) + METADATA_BYTES;
}

static bool write_file(const Dataset *dataset, Companions companions, const char *draft, const char *path,
                       GError **error) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Hdf5Id) file = H5Fcreate(draft, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  return (file >= 0 && write_contents(file, dataset, companions) && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0) ||
         hdf5_fail(error, "cannot write %s", path);
}

// The room is tried first, since HDF5 cannot close a file on a full disk and then crashes at exit.
bool dataset_write(const Dataset *dataset, const Companions *companions, const char *path, GError **error) {
  Companions others = companions ? *companions : (Companions){0};
  int64_t bytes = estimate_bytes(dataset) + estimate_bytes(others.spread) + estimate_bytes(others.latent);
  g_auto(Draft) draft = {0};
  return draft_begin(&draft, path, bytes, error) && write_file(dataset, others, draft.path, path, error) &&
         draft_publish(&draft, path, error);
}

bool dataset_write_outline(const Dataset *header, const char *path, int64_t *offset, GError **error) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Hdf5Id) file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  if (file < 0 || !write_contents(file, header, (Companions){0}) || H5Fflush(file, H5F_SCOPE_LOCAL) < 0)
    return hdf5_fail(error, "cannot write %s", path);
  g_auto(Hdf5Id) values = H5Dopen2(file, "u", H5P_DEFAULT);
  *offset = (int64_t)H5Dget_offset(values);
  return true;
}
