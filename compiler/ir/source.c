#include "compiler/ir/source.h"

#include "compiler/ir/printable.h"

#include <errno.h>
#include <string.h>

static bool starts_with(const char *bytes, size_t length, const char *prefix) {
  return length >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

// Without a byte order mark, UTF-16 shows itself by the zero half of its first character.
static bool is_utf16(const char *bytes, size_t length) {
  return starts_with(bytes, length, "\xFF\xFE") || starts_with(bytes, length, "\xFE\xFF") ||
         (length >= 2 && !bytes[0] != !bytes[1]);
}

static void unify_line_ends(char *text) {
  char *out = text;
  for (const char *in = text; *in; in++)
    if (in[0] != '\r' || in[1] != '\n')
      *out++ = (char)(*in == '\r' ? '\n' : *in);
  *out = '\0';
}

const Source *source_create(Arena *arena, const char *name, const char *bytes, size_t length,
                            GError **error) {
  if (length > MAX_SOURCE_BYTES) {
    fail_with(error, "%s is larger than %d MiB: is it a .nsm file?", name, MAX_SOURCE_BYTES >> 20);
    return NULL;
  }
  if (is_utf16(bytes, length)) {
    fail_with(error, "%s is encoded as UTF-16, or is not text: save it as UTF-8", name);
    return NULL;
  }
  size_t mark = starts_with(bytes, length, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
  g_autofree char *text = g_utf8_make_valid(bytes + mark, (gssize)(length - mark));
  unify_line_ends(text);
  g_autofree char *shown = printable_line(name);
  Source source = {.name = arena_printf(arena, "%s", shown), .text = arena_printf(arena, "%s", text)};
  return arena_copy(arena, &source, 1, sizeof source);
}

GString *source_bytes_from(FILE *file, const char *name, GError **error) {
  // A bounded read, because the file may well be a data set of many gigabytes.
  g_autofree char *bytes = g_malloc(MAX_SOURCE_BYTES + 1);
  size_t length = fread(bytes, 1, MAX_SOURCE_BYTES + 1, file);
  if (!ferror(file))
    return g_string_new_len(bytes, (gssize)length);
  fail_with(error, "cannot read %s: %s", name, g_strerror(errno));
  return NULL;
}

GString *source_bytes_at(const char *path, GError **error) {
  g_autofree char *name = g_utf8_make_valid(path, -1);
  FILE *file = fopen(path, "rb");
  if (!file) {
    fail_with(error, "cannot read %s: %s", name, g_strerror(errno));
    return NULL;
  }
  GString *bytes = source_bytes_from(file, name, error);
  (void)fclose(file);
  return bytes;
}

const Source *source_read(Arena *arena, const char *path, GError **error) {
  g_autofree char *name = g_utf8_make_valid(path, -1);
  g_autoptr(GString) bytes = source_bytes_at(path, error);
  return bytes ? source_create(arena, name, bytes->str, bytes->len, error) : NULL;
}

const char *location_line_start(Location location) {
  const char *start = location.source->text + location.offset;
  while (start > location.source->text && start[-1] != '\n')
    start--;
  return start;
}

int location_column(Location location) {
  return 1 + (int)g_utf8_pointer_to_offset(location_line_start(location),
                                           location.source->text + location.offset);
}

const char *location_place(Arena *arena, Location location) {
  return arena_printf(arena, "%s:%d:%d", location.source->name, location.line, location_column(location));
}
