#include "runtime/data/writer.h"

#include "runtime/data/hdf5_file.h"
#include "runtime/data/layout.h"
#include "runtime/files/output.h"

#include <hdf5_hl.h>

typedef struct {
  int rank;
  Axis axis[AXIS_KINDS];
  hsize_t size[AXIS_KINDS];
  const double *ticks[AXIS_KINDS]; // NULL: they count from 0
} Dimensions;

static void add_dimension(Dimensions *dimensions, Axis axis, int64_t size, const double *ticks) {
  dimensions->axis[dimensions->rank] = axis;
  dimensions->size[dimensions->rank] = size;
  dimensions->ticks[dimensions->rank++] = ticks;
}

static Dimensions list_dimensions(const Dataset *dataset) {
  Dimensions dimensions = {0};
  add_dimension(&dimensions, AXIS_TRAJECTORY, dataset->trajectories, NULL);
  add_dimension(&dimensions, AXIS_TIME, dataset->frames, dataset->times);
  for (int i = 0; i < dataset->facts.grid.rank; i++)
    add_dimension(&dimensions, AXIS_X + i, dataset->facts.grid.size[i], dataset->coordinates[i]);
  if (dataset->facts.channels > 1)
    add_dimension(&dimensions, AXIS_COMPONENT, dataset->facts.channels, NULL);
  return dimensions;
}

static bool write_ticks(Hdf5Id file, const char *name, hsize_t size, const double *ticks) {
  if (ticks)
    return H5LTmake_dataset_double(file, name, 1, &size, ticks) >= 0;
  g_autofree long *numbers = g_new(long, size);
  for (hsize_t i = 0; i < size; i++)
    numbers[i] = (long)i;
  return H5LTmake_dataset_long(file, name, 1, &size, numbers) >= 0;
}

static bool attach_scale(Hdf5Id file, Hdf5Id field, int place, const char *name) {
  g_auto(Hdf5Id) scale = H5Dopen2(file, name, H5P_DEFAULT);
  return H5DSset_scale(scale, name) >= 0 && H5DSattach_scale(field, scale, place) >= 0 &&
         H5DSset_label(field, place, name) >= 0;
}

static bool write_contents(Hdf5Id file, const Dataset *dataset) {
  Dimensions dimensions = list_dimensions(dataset);
  if (H5LTmake_dataset_float(file, "u", dimensions.rank, dimensions.size, dataset->values) < 0)
    return false;
  g_auto(Hdf5Id) field = H5Dopen2(file, "u", H5P_DEFAULT);
  for (int place = 0; place < dimensions.rank; place++) {
    const char *name = axis_letter(dimensions.axis[place]);
    if (!write_ticks(file, name, dimensions.size[place], dimensions.ticks[place]) ||
        !attach_scale(file, field, place, name))
      return false;
  }
  return true;
}

// HDF5 builds the file in memory, since it cannot close a file on a full disk and then crashes at exit.
static GBytes *build_image(const Dataset *dataset) {
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  g_auto(Hdf5Id) access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, 1 << 20, false);
  // The driver first looks for the name on disk, and no file can lie under /dev/null.
  g_auto(Hdf5Id) file = H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  if (file < 0 || !write_contents(file, dataset) || H5Fflush(file, H5F_SCOPE_LOCAL) < 0)
    return NULL;
  ssize_t size = H5Fget_file_image(file, NULL, 0);
  g_autofree void *image = size > 0 ? g_try_malloc(size) : NULL;
  if (!image || H5Fget_file_image(file, image, size) < 0)
    return NULL;
  return g_bytes_new_take(g_steal_pointer(&image), size);
}

bool dataset_write(const Dataset *dataset, const char *path, GError **error) {
  g_autoptr(GBytes) image = build_image(dataset);
  if (!image)
    return fail_with(error, "there is not enough memory to write %s", path);
  return output_write(path, g_bytes_get_data(image, NULL), g_bytes_get_size(image), error);
}
