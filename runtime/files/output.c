#include "runtime/files/output.h"

#include <errno.h>
#include <glib/gstdio.h>

bool output_write(const char *path, const void *bytes, size_t size, GError **error) {
  GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
  return g_file_set_contents_full(path, bytes, (gssize)size, flags, 0666, error);
}

static bool is_file(const GStatBuf *file, const char *path) {
  GStatBuf other;
  return g_stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

// Permissions alone do not tell: the file system may be read-only, or the name too long.
static bool check_writable(const char *path, GError **error) {
  g_autofree char *trial = g_strconcat(path, ".XXXXXX", NULL);
  int descriptor = g_mkstemp(trial);
  if (descriptor < 0)
    return fail_with(error, "cannot write %s: %s", path, g_strerror(errno));
  g_close(descriptor, NULL);
  g_unlink(trial);
  return true;
}

bool output_check(const char *path, const char *const *inputs, int input_count, GError **error) {
  GStatBuf existing;
  if (g_stat(path, &existing) == 0) {
    if (!S_ISREG(existing.st_mode))
      return fail_with(error, "cannot write %s: it is not a regular file", path);
    for (int i = 0; i < input_count; i++)
      if (inputs[i] && is_file(&existing, inputs[i]))
        return fail_with(error, "the output %s would overwrite the input %s", path, inputs[i]);
  }
  return check_writable(path, error);
}
