// A file of named arrays, whatever its format. Messages do not name the file.
#pragma once

#include "compiler/ir/error.h"
#include "compiler/ir/shape.h"

typedef struct {
  void *handle;    // the format's own
  Shape shape;     // a size may be 0; a scalar is [1]
  Shape chunk;     // what is compressed together; of rank 0 if the array is not stored in chunks
  char type[16];   // "float32", "text"...
  bool is_numeric; // whether it can be read as real numbers
  double fill;     // what the format leaves where nothing was written
} ArrayHeader;

// Evenly spaced indices along each axis.
typedef struct {
  Shape shape;
  int64_t start[MAX_RANK], step[MAX_RANK];
} Box;

// Both are NULL if there is no such attribute, or it is of another kind.
typedef struct {
  GArray *numbers; // of double
  GStrv texts;
} Attribute;

void attribute_clear(Attribute *attribute);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attribute, attribute_clear)

// What the file says of one axis of an array. Either may be NULL.
typedef struct {
  char *name;
  char *scale; // the array that holds its coordinates
} Dimension;

void dimension_clear(Dimension *dimension);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dimension, dimension_clear)

// The functions from `close_array` on may be NULL.
typedef struct {
  const char *name;
  void *(*open)(const char *path, GError **error);
  void (*close)(void *file);
  // Adds copies of the names in a group, where "" is the root; or, for NULL, of the paths of all arrays.
  void (*list)(void *file, const char *group, GPtrArray *names);
  // False if there is no such array, with an error only if there is more to say than that.
  bool (*open_array)(void *file, const char *name, ArrayHeader *header, GError **error);
  // Row-major. The message is the bare cause.
  bool (*read)(void *file, const ArrayHeader *array, const Box *box, double *values, GError **error);
  void (*close_array)(void *handle);
  // Of an array or a group.
  Attribute (*attribute)(void *file, const char *owner, const char *name);
  Dimension (*dimension)(void *file, const ArrayHeader *array, int axis);
  // Fails if the way that the array is stored keeps it from being read.
  bool (*check_storage)(const ArrayHeader *array, const char *name, GError **error);
  // Of the chunk that begins at `corner`, or of the whole array if it has no chunks.
  bool (*is_written)(const ArrayHeader *array, const int64_t *corner);
  // Where its values begin in its file, if they are float32 as this machine holds it, in one piece; else -1.
  int64_t (*locate)(const ArrayHeader *array);
  // The file that a link has led to, for the caller to free.
  char *(*home)(const ArrayHeader *array);
} Format;

extern const Format HDF5_FORMAT, NETCDF_FORMAT, MATLAB_FORMAT;

typedef struct {
  const Format *format;
  void *file;
} Container;

// The format of a regular file, by its first bytes; NULL if it has none of them.
const Format *format_of(const char *path);

// Containers must be closed in the reverse order of their opening.
Container *container_open(const char *path, GError **error);
void container_close(Container *container);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_close)

// As Format's `list`, in a new array that owns them.
GPtrArray *container_list(const Container *container, const char *group);

Attribute container_attribute(const Container *container, const char *owner, const char *name);
// The attribute's first text, for the caller to free, or NULL.
char *container_text(const Container *container, const char *owner, const char *name);
// Its first number, or else `otherwise`.
double container_number(const Container *container, const char *owner, const char *name, double otherwise);

// "t [8], u [11, 8, 20]", cut short if there is much. The caller frees it.
char *container_summary(const Container *container);
