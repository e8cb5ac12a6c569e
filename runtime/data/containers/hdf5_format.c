// HDF5, and with it NetCDF-4 and MATLAB v7.3.
#include "runtime/data/containers/hdf5_attributes.h"
#include "runtime/data/containers/lzf_filter.h"

#include <string.h>

typedef struct {
  Hdf5Id id;
  Hdf5Silence silence;
} Hdf5File;

static Hdf5Id file_id(void *file) {
  return ((Hdf5File *)file)->id;
}

static Hdf5Id array_id(const ArrayHeader *array) {
  return *(Hdf5Id *)array->handle;
}

static void close_file(void *handle) {
  Hdf5File *file = handle;
  if (file->id >= 0)
    H5Fclose(file->id);
  hdf5_silence_clear(&file->silence);
  g_free(file);
}

static void *open_file(const char *path, GError **error) {
  Hdf5File *file = g_new(Hdf5File, 1);
  file->silence = hdf5_silence();
  file->id = hdf5_open(path, error);
  if (file->id < 0)
    g_clear_pointer(&file, close_file);
  return file;
}

// ---- Listing

static herr_t add_link(G_GNUC_UNUSED hid_t group, const char *name, G_GNUC_UNUSED const H5L_info_t *link,
                       void *names) {
  g_ptr_array_add(names, g_strdup(name));
  return 0;
}

typedef struct {
  GPtrArray *names;
  const char *prefix; // the link that the visit began at, with a slash
} Visit;

// HDF5 does not descend through soft and external links. One such step is taken, which cannot loop.
static herr_t add_arrays(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  const Visit *visit = context;
  g_auto(Hdf5Id) object = H5Oopen(group, name, H5P_DEFAULT);
  H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
  g_autofree char *prefix = g_strconcat(name, "/", NULL);
  if (kind == H5I_DATASET)
    g_ptr_array_add(visit->names, g_strconcat(visit->prefix, name, NULL));
  else if (kind == H5I_GROUP && link->type != H5L_TYPE_HARD && !*visit->prefix)
    H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, add_arrays, &(Visit){visit->names, prefix});
  return 0;
}

static void list(void *file, const char *group, GPtrArray *names) {
  if (group)
    H5Literate_by_name(file_id(file), *group ? group : "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_link,
                       names, H5P_DEFAULT);
  else
    H5Lvisit(file_id(file), H5_INDEX_NAME, H5_ITER_INC, add_arrays, &(Visit){names, ""});
}

// ---- Arrays

static Shape shape_of(const hsize_t *sizes, int rank) {
  Shape shape = {.rank = rank};
  for (int axis = 0; axis < rank; axis++)
    shape.size[axis] = (int64_t)MIN(sizes[axis], (hsize_t)INT64_MAX);
  return shape;
}

// MATLAB stores text as integers. h5py stores booleans as an enumeration.
static void describe_type(Hdf5Id array, ArrayHeader *header) {
  g_auto(Hdf5Id) type = H5Dget_type(array);
  g_auto(Attribute) matlab = hdf5_attribute(array, ".", "MATLAB_class");
  H5T_class_t kind = matlab.texts && g_str_equal(matlab.texts[0], "char") ? H5T_STRING : H5Tget_class(type);
  header->is_numeric = kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
  const char *number = kind == H5T_FLOAT                                          ? "float"
                       : kind == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_NONE ? "uint"
                                                                                  : "int";
  if (header->is_numeric)
    g_snprintf(header->type, sizeof header->type, "%s%zu", number, 8 * H5Tget_size(type));
  else
    g_strlcpy(header->type, kind == H5T_STRING ? "text" : "other", sizeof header->type);
}

static bool explain_absence(Hdf5Id file, const char *name, GError **error) {
  H5L_info_t link;
  g_auto(Hdf5Id) object = H5Oopen(file, name, H5P_DEFAULT);
  if (object < 0 && H5Lget_info(file, name, &link, H5P_DEFAULT) >= 0)
    fail_with(error, "`%s` is %s", name,
              link.type == H5L_TYPE_HARD   ? "damaged"
              : link.type == H5L_TYPE_SOFT ? "a link that leads nowhere"
                                           : "a link to another file, which is missing or lacks it");
  return false;
}

static bool open_array(void *file, const char *name, ArrayHeader *header, GError **error) {
  g_auto(Hdf5Id) array = H5Dopen2(file_id(file), name, H5P_DEFAULT);
  if (array < 0)
    return explain_absence(file_id(file), name, error);
  g_auto(Hdf5Id) space = H5Dget_space(array);
  g_auto(Hdf5Id) creation = H5Dget_create_plist(array);
  hsize_t sizes[H5S_MAX_RANK] = {H5Sget_simple_extent_type(space) == H5S_SCALAR};
  int rank = MAX(H5Sget_simple_extent_dims(space, sizes, NULL), 1);
  if (rank >= MAX_RANK)
    return fail_with(error, "`%s` has %d axes, and may have at most %d", name, rank, MAX_RANK - 1);
  // An empty MATLAB array holds its shape in the place of values.
  header->shape = H5Aexists(array, "MATLAB_empty") > 0 ? SHAPE(0) : shape_of(sizes, rank);
  if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, sizes) == rank)
    header->chunk = shape_of(sizes, rank);
  describe_type(array, header);
  if (!header->is_numeric || H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &header->fill) < 0)
    header->fill = 0;
  H5Iinc_ref(array);
  header->handle = g_memdup2(&array, sizeof array);
  return true;
}

static void close_array(void *handle) {
  H5Dclose(*(Hdf5Id *)handle);
  g_free(handle);
}

static bool check_storage(const ArrayHeader *array, const char *name, GError **error) {
  g_auto(Hdf5Id) creation = H5Dget_create_plist(array_id(array));
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    return fail_with(error,
                     "`%s` is a virtual data set, whose missing sources would read as zeros; "
                     "copy it with h5repack -l CONTI",
                     name);
  // Such a data set can show the bytes of any file that the user can read.
  if (H5Pget_external_count(creation) > 0)
    return fail_with(
        error, "`%s` keeps its values in other, raw files; if you trust it, copy them into this one", name);
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    char title[64] = "";
    H5Z_filter_t filter = H5Pget_filter2(creation, i, NULL, NULL, NULL, sizeof title, title, NULL);
    if (filter == LZF_FILTER && H5Zfilter_avail(filter) <= 0)
      lzf_filter_register();
    if (H5Zfilter_avail(filter) <= 0)
      return fail_with(error,
                       "`%s` needs HDF5 filter %d (%s), which is not installed; "
                       "store it with gzip, or set HDF5_PLUGIN_PATH",
                       name, filter, title);
  }
  return true;
}

static bool is_written(const ArrayHeader *array, const int64_t *corner) {
  if (!array->chunk.rank)
    return H5Dget_storage_size(array_id(array)) > 0;
  hsize_t offset[MAX_RANK], bytes = 0;
  for (int axis = 0; axis < array->chunk.rank; axis++)
    offset[axis] = corner[axis];
  return H5Dget_chunk_storage_size(array_id(array), offset, &bytes) >= 0 && bytes > 0;
}

static bool read_box(G_GNUC_UNUSED void *file, const ArrayHeader *array, const Box *box, double *values,
                     GError **error) {
  hsize_t start[MAX_RANK], step[MAX_RANK], count[MAX_RANK];
  for (int axis = 0; axis < box->shape.rank; axis++) {
    start[axis] = box->start[axis];
    step[axis] = box->step[axis];
    count[axis] = box->shape.size[axis];
  }
  if (array->chunk.rank) {
    g_auto(Hdf5Id) creation = H5Dget_create_plist(array_id(array));
    lzf_filter_expect_whole_chunks(
        H5Pget_filter_by_id2(creation, H5Z_FILTER_SCALEOFFSET, NULL, NULL, NULL, 0, NULL, NULL) < 0);
  }
  g_auto(Hdf5Id) in_memory = H5Screate_simple(box->shape.rank, count, NULL);
  g_auto(Hdf5Id) on_disk = H5Dget_space(array_id(array));
  bool selected = H5Sget_simple_extent_type(on_disk) == H5S_SCALAR ||
                  H5Sselect_hyperslab(on_disk, H5S_SELECT_SET, start, step, count, NULL) >= 0;
  return (selected &&
          H5Dread(array_id(array), H5T_NATIVE_DOUBLE, in_memory, on_disk, H5P_DEFAULT, values) >= 0) ||
         hdf5_fail(error, "the file is damaged");
}

static Attribute read_attribute(void *file, const char *owner, const char *name) {
  return hdf5_attribute(file_id(file), *owner ? owner : "/", name);
}

static Dimension read_dimension(G_GNUC_UNUSED void *file, const ArrayHeader *array, int axis) {
  return hdf5_dimension(array_id(array), array->shape.rank, axis);
}

static int64_t locate(const ArrayHeader *array) {
  g_auto(Hdf5Id) type = H5Dget_type(array_id(array));
  haddr_t offset = H5Dget_offset(array_id(array));
  return offset != HADDR_UNDEF && H5Tequal(type, H5T_NATIVE_FLOAT) > 0 ? (int64_t)offset : -1;
}

static char *find_home(const ArrayHeader *array) {
  char path[PATH_MAX];
  return H5Fget_name(array_id(array), path, sizeof path) > 0 ? g_strdup(path) : NULL;
}

const Format HDF5_FORMAT = {.name = "HDF5",
                            .open = open_file,
                            .close = close_file,
                            .list = list,
                            .open_array = open_array,
                            .read = read_box,
                            .close_array = close_array,
                            .attribute = read_attribute,
                            .dimension = read_dimension,
                            .check_storage = check_storage,
                            .is_written = is_written,
                            .locate = locate,
                            .home = find_home};
