#include "tools/generators/generators.h"

#include "runtime/data/reader.h"
#include "runtime/data/writer.h"
#include "runtime/device/cache_folder.h"
#include "tools/generators/set_file.h"

#include <errno.h>

// A set that is made as fast as a file is read has no revision, and is not cached.
enum { CHEAP = 0 };

typedef struct {
  const char *name;
  Generator *plan;
  int revision; // part of the cache's key: raise it with any change to the values that come out
} Entry;

static const Entry GENERATORS[] = {
    {"burgers", plan_burgers, 1},
    {"cone", plan_cone, 1},
    {"cone_by_mach", plan_cone_by_mach, 1},
    {"forced_burgers", plan_forced_burgers, 1},
    {"navier_stokes", plan_navier_stokes, 1},
    {"navier_stokes_aroma", plan_navier_stokes_aroma, 1},
    {"noise", plan_noise, CHEAP},
    {"transport", plan_transport, CHEAP},
    {"wave", plan_wave, 1},
};

static const Entry *find_generator(const Generation *generation, GError **error) {
  const char *name = generator_name(generation);
  g_autoptr(GString) known = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(GENERATORS); i++) {
    if (g_strcmp0(name, GENERATORS[i].name) == 0)
      return &GENERATORS[i];
    g_string_append_printf(known, "%s\"%s\"", i ? ", " : "", GENERATORS[i].name);
  }
  if (name)
    request_fail(generation->request, error, "there is no generator \"%s\"; there are %s", name, known->str);
  else
    request_fail(generation->request, error, "the first argument must name a generator: %s", known->str);
  return NULL;
}

Dataset *generate(const Generation *generation, DataExtent extent, GError **error) {
  const Entry *entry = find_generator(generation, error);
  g_auto(Recipe) recipe = {.extent = extent};
  if (!entry || !entry->plan(generation, &recipe, error) ||
      (extent == DATA_VALUES && !recipe_follow(&recipe, generation, NULL, error)))
    return NULL;
  return g_steal_pointer(&recipe.dataset);
}

// ---- The cache

// The key is made of what the arguments come to, so a default that is spelt out finds the same file.
static char *cached_path(const char *cache, const Entry *entry, const Recipe *recipe) {
  const Dataset *header = recipe->dataset;
  int64_t numbers[] = {entry->revision, recipe->seed, header->trajectories, header->frames};
  g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(key, (const guchar *)numbers, sizeof numbers);
  if (recipe->problem)
    g_checksum_update(key, recipe->problem, (gssize)recipe->problem_size);
  return g_strdup_printf("%s/data/%s-%.16s.h5", cache, entry->name, g_checksum_get_string(key));
}

static Dataset *read_plain(const char *path, DataExtent extent, GError **error) {
  g_auto(Layout) layout = layout_plain();
  return dataset_read(path, &layout, extent, error);
}

// A file that has been cut short or overwritten does not count, and is made again.
static bool is_stored(const char *path) {
  g_autoptr(Dataset) header = read_plain(path, DATA_HEADER, NULL);
  return header;
}

static char *store(const Entry *entry, const Recipe *recipe, const Generation *generation, GError **error) {
  g_autofree char *cache = cache_folder_prepare(error);
  if (!cache)
    return NULL;
  g_autofree char *path = cached_path(cache, entry, recipe), *folder = g_path_get_dirname(path);
  if (g_mkdir_with_parents(folder, 0700) != 0) {
    fail_with(error, "cannot make %s: %s", folder, g_strerror(errno));
    return NULL;
  }
  return is_stored(path) || set_file_write(recipe, generation, path, error) ? g_steal_pointer(&path) : NULL;
}

Dataset *generate_cached(const Generation *generation, DataExtent extent, GError **error) {
  const Entry *entry = find_generator(generation, error);
  if (!entry || entry->revision == CHEAP || extent == DATA_HEADER)
    return entry ? generate(generation, extent, error) : NULL;
  g_auto(Recipe) recipe = {.extent = DATA_HEADER};
  g_autofree char *path =
      entry->plan(generation, &recipe, error) ? store(entry, &recipe, generation, error) : NULL;
  Dataset *dataset = path ? read_plain(path, extent, error) : NULL;
  if (dataset) {
    g_free(dataset->name);
    dataset->name = g_strdup(recipe.dataset->name);
  }
  return dataset;
}

char *generate_into_cache(const Generation *generation, GError **error) {
  const Entry *entry = find_generator(generation, error);
  g_auto(Recipe) recipe = {.extent = DATA_HEADER};
  if (!entry || !entry->plan(generation, &recipe, error))
    return NULL;
  if (entry->revision != CHEAP)
    return store(entry, &recipe, generation, error);
  request_fail(generation->request, error, "\"%s\" is too cheap to be cached; -o writes it to a file",
               entry->name);
  return NULL;
}

bool generate_into_file(const Generation *generation, const char *path, GError **error) {
  const Entry *entry = find_generator(generation, error);
  if (entry && entry->revision == CHEAP) {
    g_autoptr(Dataset) dataset = generate(generation, DATA_VALUES, error);
    return dataset && dataset_write(dataset, NULL, path, error);
  }
  g_auto(Recipe) recipe = {.extent = DATA_HEADER};
  if (!entry || !entry->plan(generation, &recipe, error))
    return false;
  g_autofree char *cache = cache_folder_prepare(NULL),
                  *cached = cache ? cached_path(cache, entry, &recipe) : NULL;
  return cached && is_stored(cached) ? set_file_copy(cached, path, error)
                                     : set_file_write(&recipe, generation, path, error);
}
