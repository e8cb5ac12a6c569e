#include "runtime/data/writer.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/data/layout.h"
#include "runtime/files/output.h"

#include <hdf5_hl.h>
#include <math.h>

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

// Without values, the array only gets its place in the file.
static bool write_array(Hdf5Id file, const char *name, const Dimensions *dimensions, const float *values) {
  g_auto(Hdf5Id) space = H5Screate_simple(dimensions->rank, dimensions->size, NULL);
  g_auto(Hdf5Id) creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  g_auto(Hdf5Id) array = H5Dcreate2(file, name, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  if (array < 0 || (values && H5Dwrite(array, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0))
    return false;
  for (int place = 0; place < dimensions->rank; place++)
    if (!attach_scale(file, array, dimensions, place))
      return false;
  return true;
}

// ---- Scattered points

static int64_t most_points(const Dataset *dataset) {
  int64_t most = 0;
  for (int64_t set = 0; set < point_set_count(dataset); set++)
    most = MAX(most, point_count(dataset, set));
  return most;
}

static bool write_positions(Hdf5Id file, const Dataset *dataset, int axis) {
  int64_t sets = point_set_count(dataset), length = most_points(dataset);
  g_autofree float *stored = g_try_new(float, sets *length);
  for (int64_t set = 0; stored && set < sets; set++) {
    const float *points = scattered_points(dataset, set);
    for (int64_t i = 0, count = point_count(dataset, set); i < length; i++)
      stored[set * length + i] = i < count ? points[i * dataset->facts.dimensions + axis] : NAN;
  }
  Dimensions dimensions = {0};
  if (dataset->facts.points == POINTS_OWN)
    add_dimension(&dimensions, axis_letter(AXIS_TRAJECTORY), sets, NULL);
  add_dimension(&dimensions, axis_letter(AXIS_POINT), length, NULL);
  return stored && write_array(file, axis_letter(AXIS_X + axis), &dimensions, stored);
}

// The values as they are on disk, for the caller to free; NULL if memory is short.
static float *pad_with_nan(const Dataset *dataset, const float *values) {
  int64_t length = most_points(dataset) * dataset->facts.channels;
  float *stored = g_try_new(float, shape_count(SHAPE(dataset->trajectories, dataset->frames, length)));
  for (int64_t frame = 0; stored && frame < dataset->trajectories * dataset->frames; frame++) {
    const float *from = values + frame * frame_size(dataset->facts);
    int64_t count = point_count(dataset, frame / dataset->frames) * dataset->facts.channels;
    for (int64_t i = 0; i < length; i++)
      stored[frame * length + i] = i < count ? from[i] : NAN;
  }
  return stored;
}

// ---- The parts of a file

static bool write_field(Hdf5Id file, const char *name, const Dataset *dataset, const float *values) {
  DataFacts facts = dataset->facts;
  Dimensions dimensions = frame_dimensions(dataset);
  for (int i = 0; facts.points == POINTS_GRID && i < facts.grid.rank; i++)
    add_dimension(&dimensions, axis_letter(AXIS_X + i), facts.grid.size[i], dataset->coordinates[i]);
  if (facts.points != POINTS_GRID)
    add_dimension(&dimensions, axis_letter(AXIS_POINT), most_points(dataset), NULL);
  if (facts.channels > 1)
    add_dimension(&dimensions, axis_letter(AXIS_COMPONENT), facts.channels, NULL);
  if (facts.points == POINTS_GRID)
    return write_array(file, name, &dimensions, values);
  // The attribute is how the CF conventions, and so xarray, tie positions to a field.
  static const char *const COORDINATES[] = {"x", "x y", "x y z"};
  g_autofree float *stored = pad_with_nan(dataset, values);
  return stored && write_array(file, name, &dimensions, stored) &&
         H5LTset_attribute_string(file, name, "coordinates", COORDINATES[facts.dimensions - 1]) >= 0;
}

static bool write_parameters(Hdf5Id file, const Dataset *dataset) {
  Dimensions dimensions = {0};
  add_dimension(&dimensions, axis_letter(AXIS_TRAJECTORY), dataset->trajectories, NULL);
  add_dimension(&dimensions, "k", dataset->facts.parameters, NULL);
  return write_array(file, PLAIN_PARAMETERS, &dimensions, dataset->parameters);
}

static bool write_latent(Hdf5Id file, const Dataset *dataset, const Dataset *latent) {
  static const char *const NAMES[MAX_SPACE_AXES] = {"latent_0", "latent_1", "latent_2"};
  Dimensions dimensions = frame_dimensions(dataset);
  for (int i = 0; i < MIN(latent->facts.grid.rank, MAX_SPACE_AXES); i++)
    add_dimension(&dimensions, NAMES[i], latent->facts.grid.size[i], NULL);
  add_dimension(&dimensions, "latent_c", latent->facts.channels, NULL);
  return write_array(file, hdf5_has(file, "z") ? "latent" : "z", &dimensions, latent->values);
}

static bool write_contents(Hdf5Id file, const Dataset *dataset, Companions companions) {
  for (int axis = 0; dataset->facts.points != POINTS_GRID && axis < dataset->facts.dimensions; axis++)
    if (!write_positions(file, dataset, axis))
      return false;
  return write_field(file, "u", dataset, dataset->values) &&
         (!dataset->facts.parameters || write_parameters(file, dataset)) &&
         (!companions.spread || write_field(file, "spread", dataset, companions.spread->values)) &&
         (!companions.latent || write_latent(file, dataset, companions.latent));
}

// HDF5 builds the file in memory, since it cannot close a file on a full disk and then crashes at exit.
static GBytes *build_image(const Dataset *dataset, Companions companions) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Hdf5Id) access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, 1 << 20, false);
  // The driver first looks for the name on disk, and no file can lie under /dev/null.
  g_auto(Hdf5Id) file = H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  if (file < 0 || !write_contents(file, dataset, companions) || H5Fflush(file, H5F_SCOPE_LOCAL) < 0)
    return NULL;
  ssize_t size = H5Fget_file_image(file, NULL, 0);
  g_autofree void *image = size > 0 ? g_try_malloc(size) : NULL;
  if (!image || H5Fget_file_image(file, image, size) < 0)
    return NULL;
  return g_bytes_new_take(g_steal_pointer(&image), size);
}

bool dataset_write(const Dataset *dataset, const Companions *companions, const char *path, GError **error) {
  g_autoptr(GBytes) image = build_image(dataset, companions ? *companions : (Companions){0});
  if (!image)
    return fail_with(error, "there is not enough memory to write %s", path);
  return output_write(path, g_bytes_get_data(image, NULL), g_bytes_get_size(image), error);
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
