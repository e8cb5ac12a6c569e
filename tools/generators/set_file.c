#include "tools/generators/set_file.h"

#include "runtime/data/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

// Of a file beside its values, and of the pieces that are copied.
enum { SPARE_BYTES = 1 << 20 };

typedef struct {
  const char *path; // that it will have
  int descriptor;
  char *temporary; // its name so far, if it has one
  int64_t values;  // where they begin
} Draft;

static void draft_clear(Draft *draft) {
  if (draft->descriptor >= 0)
    close(draft->descriptor);
  if (draft->temporary)
    g_unlink(draft->temporary);
  g_free(draft->temporary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool fail_to_write(const Draft *draft, GError **error) {
  return fail_with(error, "cannot write %s: %s", draft->path, g_strerror(errno));
}

static Draft draft_open_named(const char *path) {
  g_autofree char *name = g_strconcat(path, ".XXXXXX", NULL);
  int descriptor = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0666);
  return (Draft){path, descriptor, descriptor < 0 ? NULL : g_steal_pointer(&name), 0};
}

// Some file systems, such as NFS, have no files without names.
static Draft draft_open(const char *path) {
  g_autofree char *folder = g_path_get_dirname(path);
  int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  return descriptor < 0 ? draft_open_named(path) : (Draft){.path = path, .descriptor = descriptor};
}

static bool draft_write(const Draft *draft, const char *bytes, int64_t size, int64_t at, GError **error) {
  for (int64_t done = 0; done < size;) {
    ssize_t written = pwrite(draft->descriptor, bytes + done, size - done, at + done);
    if (written < 0)
      return fail_to_write(draft, error);
    done += written;
  }
  return true;
}

// The bytes from `at` to before `end`, or to the source's own end, into the same places.
static bool draft_copy(const Draft *draft, int source, int64_t at, int64_t end, GError **error) {
  g_autofree char *piece = g_malloc(SPARE_BYTES);
  ssize_t size = 0;
  for (; (size = pread(source, piece, MIN(SPARE_BYTES, end - at), at)) > 0; at += size)
    if (!draft_write(draft, piece, size, at, error))
      return false;
  return size == 0 || fail_to_write(draft, error);
}

// A link cannot replace a file, so a draft without a name first gets a temporary one.
static bool draft_publish(Draft *draft, GError **error) {
  if (fsync(draft->descriptor) != 0)
    return fail_to_write(draft, error);
  if (!draft->temporary) {
    g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", draft->descriptor);
    g_autofree char *name = g_strdup_printf("%s.%06x", draft->path, g_random_int() >> 8);
    if (linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0)
      return fail_to_write(draft, error);
    draft->temporary = g_steal_pointer(&name);
  }
  if (g_rename(draft->temporary, draft->path) != 0)
    return fail_to_write(draft, error);
  g_clear_pointer(&draft->temporary, g_free);
  return true;
}

// The spare bytes are given back for the outline, since HDF5 does not survive a full disk.
static bool claim_space(const Draft *draft, double bytes, GError **error) {
  if (draft->descriptor < 0)
    return fail_to_write(draft, error);
  int cause = bytes < 0x1p62 ? posix_fallocate(draft->descriptor, 0, (off_t)bytes + SPARE_BYTES) : EFBIG;
  if (cause)
    return fail_with(error, "cannot write %.3g GB to %s: %s", bytes / 1e9, draft->path, g_strerror(cause));
  return ftruncate(draft->descriptor, (off_t)bytes) == 0 || fail_to_write(draft, error);
}

// HDF5 writes only to files with names. The outline has a hole for the values, so it is small and soon gone.
static bool write_outline(Draft *draft, const Dataset *header, int64_t bytes, GError **error) {
  g_auto(Draft) outline = draft_open_named(draft->path);
  if (outline.descriptor < 0)
    return fail_to_write(draft, error);
  return dataset_write_outline(header, outline.temporary, &draft->values, error) &&
         draft_copy(draft, outline.descriptor, 0, draft->values, error) &&
         draft_copy(draft, outline.descriptor, draft->values + bytes, INT64_MAX, error);
}

static bool write_trajectory(void *context, int64_t number, const float *frames, size_t bytes,
                             GError **error) {
  const Draft *draft = context;
  return draft_write(draft, (const char *)frames, (int64_t)bytes, draft->values + number * (int64_t)bytes,
                     error);
}

bool set_file_write(const Recipe *recipe, const Generation *generation, const char *path, GError **error) {
  const Dataset *header = recipe->dataset;
  double bytes =
      (double)(header->frames * frame_size(header->facts)) * (double)header->trajectories * sizeof(float);
  g_auto(Draft) draft = draft_open(path);
  return claim_space(&draft, bytes, error) && write_outline(&draft, header, (int64_t)bytes, error) &&
         recipe_follow(recipe, generation, &(TrajectorySink){write_trajectory, &draft}, error) &&
         draft_publish(&draft, error);
}

bool set_file_copy(const char *source, const char *path, GError **error) {
  g_auto(Draft) original = {.descriptor = open(source, O_RDONLY | O_CLOEXEC)};
  if (original.descriptor < 0)
    return fail_with(error, "cannot read %s: %s", source, g_strerror(errno));
  g_auto(Draft) draft = draft_open(path);
  return claim_space(&draft, (double)lseek(original.descriptor, 0, SEEK_END), error) &&
         draft_copy(&draft, original.descriptor, 0, INT64_MAX, error) && draft_publish(&draft, error);
}
