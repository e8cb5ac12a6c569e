#include "runtime/device/cpu/c_toolchain.h"

#include "runtime/device/cpu/host.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

// How kernels are compiled. Never -ffast-math: the prelude's range reductions depend on the order of sums.
static const char *const FLAGS[] = {
    "-O2",
#if defined(__x86_64__)
    "-march=native",
    "-mprefer-vector-width=512", // or clang splits explicit 512-bit vectors on Intel's processors
#else
    "-mcpu=native",
#endif
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-stack-protector",
    "-pipe",
    "-fPIC",
    "-shared",
    "-s",
    NULL,
};

static const char *compiler_name(void) {
  const char *name = g_getenv("NSM_CC");
  return name && *name ? name : "cc";
}

// Gives the command's standard output.
static char *run_compiler(const char *const *command, GError **error) {
  // With these flags GLib uses posix_spawn. A fork would have to write-protect all the tensors' pages.
  GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CLOEXEC_PIPES;
  g_autofree char *output = NULL;
  g_autofree char *messages = NULL;
  g_autoptr(GError) cause = NULL;
  int status = 0;
  if (!g_spawn_sync(NULL, (char **)command, NULL, flags, NULL, NULL, &output, &messages, &status, &cause)) {
    fail_with(
        error,
        "cannot run the C compiler that builds the kernels; install gcc or clang, or name one in NSM_CC: %s",
        cause->message);
    return NULL;
  }
  if (status != 0) {
    fail_with(error, "the C compiler '%s' failed:\n%.4000s", command[0], g_strchomp(messages));
    return NULL;
  }
  return g_steal_pointer(&output);
}

static char *identify(G_GNUC_UNUSED void *context, GError **error) {
  g_autofree char *version = run_compiler((const char *[]){compiler_name(), "--version", NULL}, error);
  if (!version)
    return NULL;
  g_autofree char *flags = g_strjoinv(" ", (char **)FLAGS);
  g_autofree char *host = host_identity();
  return g_strjoin("\n", compiler_name(), version, flags, host, NULL);
}

static GBytes *compile_file(const char *source_path, const char *library_path, GError **error) {
  g_autoptr(GPtrArray) command = g_ptr_array_new();
  g_ptr_array_add(command, (char *)compiler_name());
  for (const char *const *flag = FLAGS; *flag; flag++)
    g_ptr_array_add(command, (char *)*flag);
#if defined(__x86_64__)
  if (host_lanes() < 16)
    g_ptr_array_add(command,
                    "-mno-avx512f"); // which the processor may have, though the user has ruled it out
#endif
  const char *files[] = {source_path, "-o", library_path, "-lm", NULL};
  for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
    g_ptr_array_add(command, (char *)files[i]);

  g_autofree char *output = run_compiler((const char *const *)command->pdata, error);
  char *library = NULL;
  size_t size = 0;
  if (!output || !g_file_get_contents(library_path, &library, &size, error))
    return NULL;
  return g_bytes_new_take(library, size);
}

static GBytes *compile_source(G_GNUC_UNUSED void *context, const char *source, GError **error) {
  g_autofree char *folder = g_dir_make_tmp("nsmc-XXXXXX", error);
  if (!folder) {
    g_prefix_error(error, "cannot make a temporary folder for the C compiler: ");
    return NULL;
  }
  g_autofree char *source_path = g_build_filename(folder, "kernels.c", NULL);
  g_autofree char *library_path = g_build_filename(folder, "kernels.so", NULL);
  GBytes *library = NULL;
  if (g_file_set_contents_full(source_path, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
    library = compile_file(source_path, library_path, error);
  g_remove(source_path);
  g_remove(library_path);
  g_remove(folder);
  return library;
}

static void *open_library(G_GNUC_UNUSED void *context, const char *path, G_GNUC_UNUSED GBytes *binary,
                          GError **error) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail_with(
        error,
        "cannot load compiled kernels (if the cache's file system is mounted noexec, set NSM_CACHE_DIR): %s",
        dlerror());
  return library;
}

static void *find_kernel(G_GNUC_UNUSED void *context, void *library, const char *name) {
  return dlsym(library, name);
}

static void close_library(G_GNUC_UNUSED void *context, void *library) {
  dlclose(library);
}

const Toolchain C_TOOLCHAIN = {.identify = identify,
                               .compile = compile_source,
                               .open = open_library,
                               .find = find_kernel,
                               .close = close_library};
