// MATLAB v5 to v7, through matio. Shapes are as MATLAB shows them, with the first axis fastest on disk. A
// variable is compressed as one stream, so it is read whole, and held while it is open. A single struct is
// a group, as it is in v7.3.
#include "runtime/data/containers/container.h"

#include <matio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NUMBER_CLASSES(X)                                                                                    \
  X(MAT_C_DOUBLE, double, "float64") X(MAT_C_SINGLE, float, "float32")                                       \
  X(MAT_C_INT8, int8_t, "int8") X(MAT_C_UINT8, uint8_t, "uint8") X(MAT_C_INT16, int16_t, "int16")            \
  X(MAT_C_UINT16, uint16_t, "uint16") X(MAT_C_INT32, int32_t, "int32") X(MAT_C_UINT32, uint32_t, "uint32")   \
  X(MAT_C_INT64, int64_t, "int64") X(MAT_C_UINT64, uint64_t, "uint64")
// clang-format on

// After the header, each variable is a tag with its length and then so many bytes. matio takes a file that
// ends early for one with fewer variables.
static bool check_length(const char *path, GError **error) {
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return fail_with(error, "cannot open the data file");
  fseeko(stream, 0, SEEK_END);
  off_t length = ftello(stream), end = 128;
  uint16_t mark = 0;
  bool whole = fseeko(stream, end - 2, SEEK_SET) == 0 && fread(&mark, sizeof mark, 1, stream) == 1;
  while (whole && end < length) {
    uint32_t tag[2] = {0};
    whole = fseeko(stream, end, SEEK_SET) == 0 && fread(tag, sizeof tag, 1, stream) == 1;
    end += (off_t)sizeof tag + (mark == ('M' << 8 | 'I') ? tag[1] : GUINT32_SWAP_LE_BE(tag[1]));
  }
  fclose(stream);
  return (whole && end == length) ||
         fail_with(error, "truncated file: it has %jd bytes, and its variables take at least %jd",
                   (intmax_t)length, (intmax_t)end);
}

static void say_nothing(G_GNUC_UNUSED int level, G_GNUC_UNUSED char *message) {}

static void *open_file(const char *path, GError **error) {
  if (!check_length(path, error))
    return NULL;
  Mat_LogInitFunc("nsmc", say_nothing);
  mat_t *file = Mat_Open(path, MAT_ACC_RDONLY);
  if (!file)
    fail_with(error, "the MATLAB file is damaged");
  return file;
}

static void close_file(void *file) {
  Mat_Close(file);
}

// ---- Structs

static bool is_group(const matvar_t *variable) {
  return variable && variable->class_type == MAT_C_STRUCT && variable->data && variable->rank == 2 &&
         variable->dims[0] == 1 && variable->dims[1] == 1;
}

// Follows the parts of a path after its first, which names the variable. NULL if there is no such member.
static matvar_t *find_member(matvar_t *variable, GStrv parts) {
  for (parts++; variable && *parts; parts++)
    if (**parts)
      variable = is_group(variable) ? Mat_VarGetStructFieldByName(variable, *parts, 0) : NULL;
  return variable;
}

static void list_arrays(matvar_t *variable, const char *path, GPtrArray *names) {
  if (!is_group(variable)) {
    g_ptr_array_add(names, g_strdup(path));
    return;
  }
  for (unsigned i = 0; i < Mat_VarGetNumberOfFields(variable); i++) {
    g_autofree char *inner = g_strconcat(path, "/", Mat_VarGetStructFieldnames(variable)[i], NULL);
    list_arrays(Mat_VarGetStructFieldByIndex(variable, i, 0), inner, names);
  }
}

static void list_members(void *file, const char *group, GPtrArray *names) {
  g_auto(GStrv) parts = g_strsplit(group, "/", -1);
  matvar_t *variable = Mat_VarReadInfo(file, parts[0]), *member = find_member(variable, parts);
  for (unsigned i = 0; is_group(member) && i < Mat_VarGetNumberOfFields(member); i++)
    g_ptr_array_add(names, g_strdup(Mat_VarGetStructFieldnames(member)[i]));
  Mat_VarFree(variable);
}

static void list(void *file, const char *group, GPtrArray *names) {
  if (group && *group) {
    list_members(file, group, names);
    return;
  }
  Mat_Rewind(file);
  for (matvar_t *variable; (variable = Mat_VarReadNextInfo(file));) {
    if (variable->name && group)
      g_ptr_array_add(names, g_strdup(variable->name));
    else if (variable->name)
      list_arrays(variable, variable->name, names);
    Mat_VarFree(variable);
  }
}

// ---- Arrays

typedef struct {
  matvar_t *variable;
  matvar_t *array; // the variable itself, or a member that it owns
} Handle;

// NULL unless it holds real numbers.
static const char *number_type(const matvar_t *variable) {
  switch (variable->isComplex ? MAT_C_EMPTY : variable->class_type) {
#define NAME(class, type, name)                                                                              \
  case class:                                                                                                \
    return name;
    NUMBER_CLASSES(NAME)
#undef NAME
  default:
    return NULL;
  }
}

static double element(const matvar_t *variable, int64_t position) {
  switch (variable->class_type) {
#define READ(class, type, name)                                                                              \
  case class:                                                                                                \
    return (double)((const type *)variable->data)[position];
    NUMBER_CLASSES(READ)
#undef READ
  default:
    g_assert_not_reached();
  }
}

static bool open_array(void *file, const char *name, ArrayHeader *header, GError **error) {
  g_auto(GStrv) parts = g_strsplit(name, "/", -1);
  matvar_t *whole = parts[0] ? Mat_VarReadInfo(file, parts[0]) : NULL, *variable = find_member(whole, parts);
  bool exists = variable && !is_group(variable);
  if (!exists || variable->rank < 1 || variable->rank >= MAX_RANK || !variable->dims) {
    Mat_VarFree(whole);
    return exists && fail_with(error, "`%s` must have 1 to %d axes", name, MAX_RANK - 1);
  }
  const char *type = number_type(variable);
  Handle *handle = g_memdup2(&(Handle){whole, variable}, sizeof *handle);
  *header = (ArrayHeader){.handle = handle, .shape.rank = variable->rank, .is_numeric = type};
  g_strlcpy(header->type,
            type                                 ? type
            : variable->class_type == MAT_C_CHAR ? "text"
                                                 : "other",
            sizeof header->type);
  for (int axis = 0; axis < variable->rank; axis++)
    header->shape.size[axis] = (int64_t)variable->dims[axis];
  return true;
}

static void close_array(void *handle) {
  Mat_VarFree(((Handle *)handle)->variable);
  g_free(handle);
}

// Gives the end of what it has written.
static double *copy_box(const matvar_t *variable, const Box *box, int axis, int64_t position, int64_t stride,
                        double *values) {
  for (int64_t i = 0; i < box->shape.size[axis]; i++) {
    int64_t at = position + (box->start[axis] + i * box->step[axis]) * stride;
    if (axis + 1 == box->shape.rank)
      *values++ = element(variable, at);
    else
      values = copy_box(variable, box, axis + 1, at, stride * (int64_t)variable->dims[axis], values);
  }
  return values;
}

static bool read_box(void *file, const ArrayHeader *array, const Box *box, double *values, GError **error) {
  const Handle *handle = array->handle;
  matvar_t *variable = handle->array;
  if (!variable->data && (Mat_VarReadDataAll(file, handle->variable) != 0 || !variable->data)) {
    g_clear_pointer(&variable->data, free);
    return fail_with(error, "the file is damaged, or the variable does not fit in memory");
  }
  copy_box(variable, box, 0, 0, 1, values);
  return true;
}

const Format MATLAB_FORMAT = {.name = "MATLAB v5",
                              .open = open_file,
                              .close = close_file,
                              .list = list,
                              .open_array = open_array,
                              .read = read_box,
                              .close_array = close_array};
