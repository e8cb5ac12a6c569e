#include "tests/embedding/support/api.h"

#include "tests/support/command.h"

#include <dlfcn.h>

static Api open_api(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail_msg("%s", dlerror());
  Api api;
#define FIND(name) assert_non_null(api.name = dlsym(library, "nsm_" #name));
  API_FUNCTIONS(FIND)
#undef FIND
  return api;
}

Api open_libnsm(void) {
  return open_api(LIBNSM_PATH);
}

// Unoptimised, since that is most of the time; the example is built as users build it.
Api open_export(const char *folder, const char *options) {
  g_autofree char *arguments = g_strdup_printf("export model -o %s %s", folder, options);
  g_free(nsmc(arguments));
  const char *command[] = {"cc",      "-Wall",    "-Wextra", "-Werror",       "-march=native",
                           "-shared", "-fPIC",    "nsm.c",   "nsm_kernels.c", "-lm",
                           "-o",      "model.so", NULL};
  int status = 0;
  assert_true(g_spawn_sync(folder, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                           &status, NULL));
  assert_int_equal(status, 0);
  g_autofree char *path = g_build_filename(folder, "model.so", NULL);
  return open_api(path);
}
