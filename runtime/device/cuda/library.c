#include "runtime/device/cuda/library.h"

#include <dlfcn.h>
#include <string.h>

static void *open_first(const Library *library, GError **error) {
  const char *chosen[] = {g_getenv(library->variable), NULL};
  g_autofree char *first_cause = NULL;
  for (const char *const *path = chosen[0] && *chosen[0] ? chosen : library->paths; *path; path++) {
    void *handle = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
    if (handle)
      return handle;
    if (!first_cause)
      first_cause = g_strdup(dlerror());
  }
  g_set_error(error, ENGINE_ERROR, ENGINE_ERROR_ABSENT,
              "cannot load %s (%s); install it, or give its path in %s", library->title, first_cause,
              library->variable);
  return NULL;
}

bool library_open(const Library *library, void *table, GError **error) {
  void *handle = open_first(library, error);
  if (!handle)
    return false;
  for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
    void *function = dlsym(handle, symbol->name);
    if (!function)
      return fail_with(error, "%s is too old: it lacks %s", library->title, symbol->name);
    memcpy((char *)table + symbol->offset, &function, sizeof function);
  }
  return true;
}
