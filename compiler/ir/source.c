#include "compiler/ir/source.h"

#include <errno.h>
#include <stdio.h>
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
  size_t mark = starts_with(bytes, length, "\xEF\xBB\xBF") ? 3 : 0;
  g_autofree char *text = g_utf8_make_valid(bytes + mark, (gssize)(length - mark));
  unify_line_ends(text);
  Source source = {.name = arena_printf(arena, "%s", name), .text = arena_printf(arena, "%s", text)};
  return arena_copy(arena, &source, 1, sizeof source);
}

const Source *source_read(Arena *arena, const char *path, GError **error) {
  g_autofree char *name = g_utf8_make_valid(path, -1);
  // A bounded read, because the path may well name a data set of many gigabytes.
  g_autofree char *bytes = g_malloc(MAX_SOURCE_BYTES + 1);
  FILE *file = fopen(path, "rb");
  size_t length = file ? fread(bytes, 1, MAX_SOURCE_BYTES + 1, file) : 0;
  bool failed = !file || ferror(file);
  if (failed)
    fail_with(error, "cannot read %s: %s", name, g_strerror(errno));
  if (file)
    (void)fclose(file);
  return failed ? NULL : source_create(arena, name, bytes, length, error);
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
