#include "runtime/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

bool output_write(const char *path, const void *bytes, size_t size, GError **error) {
  GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
  return g_file_set_contents_full(path, bytes, (gssize)size, flags, 0666, error);
}

static bool fail_to_write(const char *path, int cause, GError **error) {
  return fail_with(error, "cannot write %s: %s", path, g_strerror(cause));
}

bool draft_begin(Draft *draft, const char *path, gint64 bytes, GError **error) {
  g_autofree char *name = g_strconcat(path, ".XXXXXX", NULL);
  int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return fail_to_write(path, errno, error);
  draft->path = g_steal_pointer(&name);
  int cause = bytes ? posix_fallocate(descriptor, 0, bytes) : 0;
  close(descriptor);
  return !cause || fail_to_write(path, cause, error);
}

bool draft_publish(Draft *draft, const char *path, GError **error) {
  int descriptor = open(draft->path, O_WRONLY | O_CLOEXEC);
  int cause = descriptor >= 0 && fsync(descriptor) == 0 && g_rename(draft->path, path) == 0 ? 0 : errno;
  if (descriptor >= 0)
    close(descriptor);
  if (!cause)
    g_clear_pointer(&draft->path, g_free);
  return !cause || fail_to_write(path, cause, error);
}

void draft_clear(Draft *draft) {
  if (draft->path)
    g_unlink(draft->path);
  g_clear_pointer(&draft->path, g_free);
}

static bool is_file(const GStatBuf *file, const char *path) {
  GStatBuf other;
  return g_stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

// Permissions alone do not tell: the file system may be read-only, or the name too long.
static bool check_writable(const char *path, GError **error) {
  g_auto(Draft) trial = {0};
  return draft_begin(&trial, path, 0, error);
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
