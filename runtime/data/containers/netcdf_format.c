// Classic NetCDF. The library is loaded only when such a file is opened: with libxml2 and ICU it is larger
// than all the others together, and every command would wait for it.
#include "runtime/data/containers/container.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <netcdf.h>
#include <string.h>

// clang-format off
#define NETCDF_FUNCTIONS(X)                                                                              \
  X(nc_open) X(nc_close) X(nc_strerror) X(nc_inq) X(nc_inq_format) X(nc_inq_dim) X(nc_inq_type)          \
  X(nc_inq_varid) X(nc_inq_var) X(nc_inq_att) X(nc_inq_attname) X(nc_get_att_text) X(nc_get_att_double)  \
  X(nc_get_vars_double)
// clang-format on

typedef struct {
  int id, dimensions, variables, attributes, record_dimension;
#define DECLARE(name) __typeof__(name) *(name);
  NETCDF_FUNCTIONS(DECLARE)
#undef DECLARE
} Netcdf;

typedef struct {
  char name[NC_MAX_NAME + 1];
  nc_type type;
  int rank, attributes, dimensions[NC_MAX_VAR_DIMS];
} NetcdfVariable;

static const struct {
  const char *name;
  double fill; // bytes have none, by NetCDF's conventions
} TYPES[NC_UINT64 + 1] = {[NC_BYTE] = {"int8"},
                          [NC_CHAR] = {"text"},
                          [NC_SHORT] = {"int16", NC_FILL_SHORT},
                          [NC_INT] = {"int32", NC_FILL_INT},
                          [NC_FLOAT] = {"float32", NC_FILL_FLOAT},
                          [NC_DOUBLE] = {"float64", NC_FILL_DOUBLE},
                          [NC_UBYTE] = {"uint8"},
                          [NC_USHORT] = {"uint16", NC_FILL_USHORT},
                          [NC_UINT] = {"uint32", NC_FILL_UINT},
                          [NC_INT64] = {"int64", (double)NC_FILL_INT64},
                          [NC_UINT64] = {"uint64", (double)NC_FILL_UINT64}};

// The library keeps state for the whole process, so it is never unloaded.
static bool load_library(Netcdf *file, GError **error) {
  void *library = dlopen(NSM_NETCDF_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  bool whole = library;
#define LOOK_UP(name) whole = whole && (*(void **)&file->name = dlsym(library, #name));
  NETCDF_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
  if (!whole)
    fail_with(error, "classic NetCDF needs the NetCDF library: %s", dlerror());
  return whole;
}

static NetcdfVariable describe_variable(const Netcdf *file, int number) {
  NetcdfVariable variable = {0};
  file->nc_inq_var(file->id, number, variable.name, &variable.type, &variable.rank, variable.dimensions,
                   &variable.attributes);
  return variable;
}

static size_t dimension_length(const Netcdf *file, int dimension) {
  size_t length = 0;
  file->nc_inq_dim(file->id, dimension, NULL, &length);
  return length;
}

// ---- Truncation. The library reads zeros past the end of a file, so its length is held against its header.

static double padded(double bytes) {
  return bytes < 0x1p60 ? (double)round_up((int64_t)bytes, 4) : bytes;
}

static double type_bytes(const Netcdf *file, nc_type type) {
  size_t bytes = 0;
  file->nc_inq_type(file->id, type, NULL, &bytes);
  return (double)bytes;
}

// `word` is the width of a count in the header.
static double attribute_bytes(const Netcdf *file, int variable, int count, double word) {
  double bytes = 4 + word;
  for (int i = 0; i < count; i++) {
    char name[NC_MAX_NAME + 1] = "";
    nc_type type = NC_BYTE;
    size_t length = 0;
    file->nc_inq_attname(file->id, variable, i, name);
    file->nc_inq_att(file->id, variable, name, &type, &length);
    bytes += 2 * word + 4 + padded((double)strlen(name)) + padded((double)length * type_bytes(file, type));
  }
  return bytes;
}

// A writer may have left room after the header, which this cannot know of.
static double least_length(const Netcdf *file) {
  int version = NC_FORMAT_CLASSIC, recorded = 0;
  file->nc_inq_format(file->id, &version);
  double word = version == NC_FORMAT_CDF5 ? 8 : 4, offset = version == NC_FORMAT_CLASSIC ? 4 : 8;
  double bytes = 3 * (4 + word) + attribute_bytes(file, NC_GLOBAL, file->attributes, word);
  for (int i = 0; i < file->dimensions; i++) {
    char name[NC_MAX_NAME + 1] = "";
    file->nc_inq_dim(file->id, i, name, NULL);
    bytes += 2 * word + padded((double)strlen(name));
  }
  double record = 0, padded_record = 0;
  for (int i = 0; i < file->variables; i++) {
    NetcdfVariable variable = describe_variable(file, i);
    bytes += (3 + variable.rank) * word + 4 + offset + padded((double)strlen(variable.name)) +
             attribute_bytes(file, i, variable.attributes, word);
    bool has_records = variable.rank > 0 && variable.dimensions[0] == file->record_dimension;
    double size = type_bytes(file, variable.type);
    for (int axis = has_records; axis < variable.rank; axis++)
      size *= (double)dimension_length(file, variable.dimensions[axis]);
    *(has_records ? &padded_record : &bytes) += padded(size);
    record = has_records ? size : record;
    recorded += has_records;
  }
  // The records of a lone variable are not padded, and the last padding of a file may be left out.
  double records = recorded ? (double)dimension_length(file, file->record_dimension) : 0;
  return bytes + records * (recorded == 1 ? record : padded_record) - 3;
}

// ---- The format

static void close_file(void *handle) {
  Netcdf *file = handle;
  file->nc_close(file->id);
  g_free(file);
}

static void *open_file(const char *path, GError **error) {
  Netcdf file = {0};
  if (!load_library(&file, error))
    return NULL;
  // A relative name could pass for a URL.
  g_autofree char *folder = g_get_current_dir();
  g_autofree char *absolute = g_build_filename(g_path_is_absolute(path) ? "/" : folder, path, NULL);
  int status = file.nc_open(absolute, NC_NOWRITE, &file.id);
  if (status != NC_NOERR) {
    fail_with(error, "the file is incomplete or damaged: %s", file.nc_strerror(status));
    return NULL;
  }
  file.nc_inq(file.id, &file.dimensions, &file.variables, &file.attributes, &file.record_dimension);
  GStatBuf facts = {0};
  if (g_stat(path, &facts) == 0 && (double)facts.st_size >= least_length(&file))
    return g_memdup2(&file, sizeof file);
  fail_with(error, "truncated file: it has %.0f bytes, and its header tells of at least %.0f",
            (double)facts.st_size, least_length(&file));
  file.nc_close(file.id);
  return NULL;
}

static void list(void *handle, const char *group, GPtrArray *names) {
  const Netcdf *file = handle;
  for (int i = 0; (!group || !*group) && i < file->variables; i++) {
    NetcdfVariable variable = describe_variable(file, i);
    g_ptr_array_add(names, g_strdup(variable.name));
  }
}

static bool open_array(void *handle, const char *name, ArrayHeader *header, GError **error) {
  const Netcdf *file = handle;
  int number;
  if (file->nc_inq_varid(file->id, name, &number) != NC_NOERR)
    return false;
  NetcdfVariable variable = describe_variable(file, number);
  if (variable.rank >= MAX_RANK || variable.type < NC_BYTE || variable.type > NC_UINT64)
    return fail_with(error, "`%s` has too many axes, or an unknown type", name);
  *header = (ArrayHeader){.handle = GINT_TO_POINTER(number),
                          .shape = {MAX(variable.rank, 1), {1}},
                          .is_numeric = variable.type != NC_CHAR,
                          .fill = TYPES[variable.type].fill};
  g_strlcpy(header->type, TYPES[variable.type].name, sizeof header->type);
  for (int axis = 0; axis < variable.rank; axis++)
    header->shape.size[axis] = (int64_t)dimension_length(file, variable.dimensions[axis]);
  return true;
}

static bool read_box(void *handle, const ArrayHeader *array, const Box *box, double *values, GError **error) {
  const Netcdf *file = handle;
  size_t start[MAX_RANK], count[MAX_RANK];
  ptrdiff_t step[MAX_RANK];
  for (int axis = 0; axis < box->shape.rank; axis++) {
    start[axis] = box->start[axis];
    step[axis] = box->step[axis];
    count[axis] = box->shape.size[axis];
  }
  int status = file->nc_get_vars_double(file->id, GPOINTER_TO_INT(array->handle), start, count, step, values);
  return status == NC_NOERR || fail_with(error, "%s", file->nc_strerror(status));
}

static Attribute read_attribute(void *handle, const char *owner, const char *name) {
  const Netcdf *file = handle;
  int variable = NC_GLOBAL;
  nc_type type;
  size_t length;
  if ((*owner && file->nc_inq_varid(file->id, owner, &variable) != NC_NOERR) ||
      file->nc_inq_att(file->id, variable, name, &type, &length) != NC_NOERR || length == 0)
    return (Attribute){0};
  if (type == NC_CHAR) {
    GStrv texts = g_new0(char *, 2);
    file->nc_get_att_text(file->id, variable, name, texts[0] = g_malloc0(length + 1));
    return (Attribute){.texts = texts};
  }
  GArray *numbers = g_array_set_size(g_array_new(false, true, sizeof(double)), length);
  file->nc_get_att_double(file->id, variable, name, (double *)numbers->data);
  return (Attribute){.numbers = numbers};
}

// Its coordinates are the vector of its name, or else the only vector that has it.
static Dimension read_dimension(void *handle, const ArrayHeader *array, int axis) {
  const Netcdf *file = handle;
  NetcdfVariable owner = describe_variable(file, GPOINTER_TO_INT(array->handle));
  char name[NC_MAX_NAME + 1], scale[NC_MAX_NAME + 1];
  if (owner.rank == 0 || file->nc_inq_dim(file->id, owner.dimensions[axis], name, NULL) != NC_NOERR)
    return (Dimension){0};
  int vectors = 0;
  for (int i = 0; i < file->variables; i++) {
    NetcdfVariable other = describe_variable(file, i);
    if (other.rank != 1 || other.dimensions[0] != owner.dimensions[axis])
      continue;
    if (g_str_equal(other.name, name))
      return (Dimension){g_strdup(name), g_strdup(name)};
    g_strlcpy(scale, other.name, sizeof scale);
    vectors++;
  }
  return (Dimension){g_strdup(name), vectors == 1 ? g_strdup(scale) : NULL};
}

const Format NETCDF_FORMAT = {.name = "classic NetCDF",
                              .open = open_file,
                              .close = close_file,
                              .list = list,
                              .open_array = open_array,
                              .read = read_box,
                              .attribute = read_attribute,
                              .dimension = read_dimension};
