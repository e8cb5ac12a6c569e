#include "runtime/device/cache_folder.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_private(const char *path, GError **error) {
  struct stat status;
  if (g_mkdir_with_parents(path, 0700) != 0 || stat(path, &status) != 0)
    return fail_with(error, "cannot make the kernel cache %s: %s; set NSM_CACHE_DIR to a folder of your own",
                     path, g_strerror(errno));
  if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
    return fail_with(
        error,
        "other users can write to the kernel cache %s, so the code in it cannot be trusted; make it "
        "private (chmod 700) or set NSM_CACHE_DIR to a folder of your own",
        path);
  return true;
}

// Whoever can rename a folder on the way can put another cache there. A group is the user's own choice.
static bool check_way_to(const char *folder, GError **error) {
  g_autofree char *path = realpath(folder, NULL);
  for (char *slash; path && (slash = strrchr(path, '/')) && slash > path;) {
    *slash = '\0';
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & S_IWOTH && !(status.st_mode & S_ISVTX))
      return fail_with(error,
                       "other users can write to %s, and so replace the kernel cache %s; change that (chmod "
                       "o-w) or set NSM_CACHE_DIR to a folder elsewhere",
                       path, folder);
  }
  return true;
}

char *cache_folder_prepare(GError **error) {
  const char *chosen = g_getenv("NSM_CACHE_DIR");
  g_autofree char *folder = chosen && *chosen ? g_canonicalize_filename(chosen, NULL)
                                              : g_build_filename(g_get_user_cache_dir(), "nsmc", NULL);
  g_autofree char *kernels = g_build_filename(folder, "kernels", NULL);
  g_autofree char *shards = g_build_filename(folder, "shards", NULL);
  if (!make_private(folder, error) || !check_way_to(folder, error) || !make_private(kernels, error) ||
      !make_private(shards, error))
    return NULL;
  return g_steal_pointer(&folder);
}

// The program or the shared library that this code is part of.
static const char *own_file(void) {
  Dl_info place;
  const struct link_map *object = NULL;
  dladdr1((void *)own_file, &place, (void **)&object, RTLD_DL_LINKMAP);
  return object && *object->l_name ? object->l_name : "/proc/self/exe";
}

// The version would not do, since it stays while the compiler is being worked on.
char *cache_folder_build_identity(void) {
  struct stat program = {0};
  stat(own_file(), &program);
  return g_strdup_printf(NSM_VERSION " %jd %jd.%09ld", (intmax_t)program.st_size,
                         (intmax_t)program.st_ctim.tv_sec, program.st_ctim.tv_nsec);
}

char *cache_folder_find(const char *folder, const char *key) {
  g_autofree char *link = g_build_filename(folder, "kernels", key, NULL);
  g_autofree char *target = g_file_read_link(link, NULL);
  return target ? g_path_get_basename(target) : NULL;
}

bool cache_folder_link(const char *folder, const char *key, const char *shard, GError **error) {
  g_autofree char *link = g_build_filename(folder, "kernels", key, NULL);
  g_autofree char *target = g_build_filename("..", "shards", shard, NULL);
  unlink(link);
  // A link that exists by now is another process's, and as good as this one.
  if (symlink(target, link) != 0 && errno != EEXIST)
    return fail_with(error, "cannot write to the kernel cache %s: %s", folder, g_strerror(errno));
  return true;
}

char *cache_folder_shard_path(const char *folder, const char *shard) {
  return g_build_filename(folder, "shards", shard, NULL);
}

GBytes *cache_folder_read(const char *folder, const char *shard) {
  g_autofree char *path = cache_folder_shard_path(folder, shard);
  char *contents = NULL;
  size_t size = 0;
  if (!g_file_get_contents(path, &contents, &size, NULL))
    return NULL;
  g_autoptr(GBytes) binary = g_bytes_new_take(contents, size);
  g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, binary);
  return strcmp(hash, shard) == 0 ? g_steal_pointer(&binary) : NULL;
}

char *cache_folder_write(const char *folder, GBytes *binary, GError **error) {
  g_autofree char *shard = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, binary);
  g_autofree char *path = cache_folder_shard_path(folder, shard);
  // Writes, then renames. A new file is not synced: its hash shows whatever a power cut does to it.
  GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
  if (!g_file_set_contents_full(path, g_bytes_get_data(binary, NULL), g_bytes_get_size(binary), flags, 0600,
                                error)) {
    g_prefix_error(error, "cannot write to the kernel cache: ");
    return NULL;
  }
  return g_steal_pointer(&shard);
}

static char *pass_path(const char *folder, const char *key) {
  return g_build_filename(folder, "passed", key, NULL);
}

bool cache_folder_has_pass(const char *folder, const char *key) {
  g_autofree char *path = pass_path(folder, key);
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool cache_folder_note_pass(const char *folder, const char *key, GError **error) {
  g_autofree char *path = pass_path(folder, key), *parent = g_path_get_dirname(path);
  return make_private(parent, error) &&
         g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

void cache_folder_forget_pass(const char *folder, const char *key) {
  g_autofree char *path = pass_path(folder, key);
  unlink(path);
}
