#include "runtime/data/containers/hdf5_attributes.h"

#include <string.h>

static GStrv read_texts(Hdf5Id attribute, Hdf5Id type, size_t count) {
  bool is_variable = H5Tis_variable_str(type) > 0;
  size_t width = is_variable ? sizeof(char *) : H5Tget_size(type);
  g_autofree void *stored = g_try_malloc0_n(count, width);
  if (!stored || H5Aread(attribute, type, stored) < 0)
    return NULL;
  GStrv texts = g_new0(char *, count + 1);
  for (size_t i = 0; i < count; i++) {
    char *own = is_variable ? ((char **)stored)[i] : NULL;
    texts[i] = is_variable ? g_strdup(own ? own : "") : g_strndup((char *)stored + i * width, width);
    H5free_memory(own);
  }
  return texts;
}

static GArray *read_numbers(Hdf5Id attribute, guint count) {
  g_autoptr(GArray) numbers = g_array_set_size(g_array_new(false, true, sizeof(double)), count);
  return H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers->data) >= 0 ? g_steal_pointer(&numbers) : NULL;
}

Attribute hdf5_attribute(Hdf5Id place, const char *owner, const char *name) {
  enum { MOST_ITEMS = 1 << 24 };
  if (H5Aexists_by_name(place, owner, name, H5P_DEFAULT) <= 0)
    return (Attribute){0};
  g_auto(Hdf5Id) attribute = H5Aopen_by_name(place, owner, name, H5P_DEFAULT, H5P_DEFAULT);
  g_auto(Hdf5Id) type = H5Aget_type(attribute);
  g_auto(Hdf5Id) space = H5Aget_space(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count < 1 || count > MOST_ITEMS)
    return (Attribute){0};
  return H5Tget_class(type) == H5T_STRING ? (Attribute){.texts = read_texts(attribute, type, count)}
                                          : (Attribute){.numbers = read_numbers(attribute, count)};
}

// The first scale that is attached to the axis.
static Hdf5Id open_scale(Hdf5Id array, int rank, int axis) {
  if (H5Aexists(array, "DIMENSION_LIST") <= 0)
    return H5I_INVALID_HID;
  g_auto(Hdf5Id) attribute = H5Aopen(array, "DIMENSION_LIST", H5P_DEFAULT);
  g_auto(Hdf5Id) space = H5Aget_space(attribute);
  g_auto(Hdf5Id) type = H5Tvlen_create(H5T_STD_REF_OBJ);
  hvl_t lists[MAX_RANK] = {0};
  if (H5Sget_simple_extent_npoints(space) != rank || H5Aread(attribute, type, lists) < 0)
    return H5I_INVALID_HID;
  Hdf5Id scale =
      lists[axis].len ? H5Rdereference2(array, H5P_DEFAULT, H5R_OBJECT, lists[axis].p) : H5I_INVALID_HID;
  for (int i = 0; i < rank; i++)
    H5free_memory(lists[i].p);
  return scale;
}

Dimension hdf5_dimension(Hdf5Id array, int rank, int axis) {
  Dimension dimension = {0};
  g_auto(Attribute) labels = hdf5_attribute(array, ".", "DIMENSION_LABELS");
  if (labels.texts && (int)g_strv_length(labels.texts) == rank && *labels.texts[axis])
    dimension.name = g_strdup(labels.texts[axis]);
  g_auto(Hdf5Id) scale = open_scale(array, rank, axis);
  char path[1024];
  if (scale < 0 || H5Iget_name(scale, path, sizeof path) <= 0)
    return dimension;
  g_auto(Attribute) name = hdf5_attribute(scale, ".", "NAME");
  // NetCDF-4 makes a scale without values for a dimension that has no coordinates.
  bool is_placeholder = name.texts && g_str_has_prefix(name.texts[0], "This is a netCDF dimension but not");
  if (!is_placeholder)
    dimension.scale = g_strdup(path + 1);
  if (!dimension.name)
    dimension.name =
        name.texts && *name.texts[0] && !is_placeholder ? g_strdup(name.texts[0]) : g_path_get_basename(path);
  return dimension;
}
