#include "runtime/data/containers/container.h"

#include "runtime/data/hdf5_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SUMMARY_CHARACTERS = 400 };

void attribute_clear(Attribute *attribute) {
  g_clear_pointer(&attribute->numbers, g_array_unref);
  g_clear_pointer(&attribute->texts, g_strfreev);
}

void dimension_clear(Dimension *dimension) {
  g_clear_pointer(&dimension->name, g_free);
  g_clear_pointer(&dimension->scale, g_free);
}

// MATLAB's header is free text, then its version, 0x0100, and "IM" in the writer's byte order.
const Format *format_of(const char *path) {
  char head[128] = {0};
  FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rb") : NULL;
  if (!stream)
    return NULL;
  size_t length = fread(head, 1, sizeof head, stream);
  fclose(stream);
  if (length > 4 && memcmp(head, "CDF", 3) == 0 && (head[3] == 1 || head[3] == 2 || head[3] == 5))
    return &NETCDF_FORMAT;
  if (memcmp(head, "MATLAB", 6) == 0 &&
      (memcmp(head + 124, "\0\1IM", 4) == 0 || memcmp(head + 124, "\1\0MI", 4) == 0))
    return &MATLAB_FORMAT;
  G_GNUC_UNUSED g_auto(Hdf5Silence) silence = hdf5_silence();
  return H5Fis_hdf5(path) > 0 ? &HDF5_FORMAT : NULL;
}

Container *container_open(const char *path, GError **error) {
  if (access(path, R_OK) != 0) {
    fail_with(error, "cannot open the data file: %s", g_strerror(errno));
    return NULL;
  }
  Container container = {.format = format_of(path)};
  if (!container.format)
    fail_with(error, "not an HDF5 file, nor a NetCDF or MATLAB file");
  else
    container.file = container.format->open(path, error);
  return container.file ? g_memdup2(&container, sizeof container) : NULL;
}

void container_close(Container *container) {
  container->format->close(container->file);
  g_free(container);
}

GPtrArray *container_list(const Container *container, const char *group) {
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  container->format->list(container->file, group, names);
  return names;
}

Attribute container_attribute(const Container *container, const char *owner, const char *name) {
  const Format *format = container->format;
  return format->attribute ? format->attribute(container->file, owner, name) : (Attribute){0};
}

char *container_text(const Container *container, const char *owner, const char *name) {
  g_auto(Attribute) attribute = container_attribute(container, owner, name);
  return attribute.texts ? g_strdup(attribute.texts[0]) : NULL;
}

double container_number(const Container *container, const char *owner, const char *name, double otherwise) {
  g_auto(Attribute) attribute = container_attribute(container, owner, name);
  return attribute.numbers ? g_array_index(attribute.numbers, double, 0) : otherwise;
}

char *container_summary(const Container *container) {
  const Format *format = container->format;
  g_autoptr(GPtrArray) names = container_list(container, NULL);
  GString *text = g_string_new(NULL);
  guint i = 0;
  for (; i < names->len && text->len <= SUMMARY_CHARACTERS; i++) {
    ArrayHeader header = {0};
    if (!format->open_array(container->file, names->pdata[i], &header, NULL))
      continue;
    g_string_append_printf(text, "%s%s ", text->len ? ", " : "", (char *)names->pdata[i]);
    shape_print(text, header.shape);
    if (format->close_array)
      format->close_array(header.handle);
  }
  g_string_append(text, !text->len ? "no data sets" : i < names->len ? " and more" : "");
  return g_string_free(text, false);
}
