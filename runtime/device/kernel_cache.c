#include "runtime/device/kernel_cache.h"

#include "runtime/device/cache_folder.h"
#include "runtime/device/cpu/host.h"
#include "runtime/device/shards.h"

#include <string.h>

struct KernelCache {
  const Toolchain *toolchain;
  void *context;
  EngineOptions options;
  char *identity;
  GHashTable *modules; // by the name of their shard
};

// One call of kernel_cache_load.
typedef struct {
  KernelCache *cache;
  const Program *program;
  void **functions;
  const char *folder;
  char **keys;         // of each kernel
  GHashTable *damaged; // the names of shards that need not be tried again
  int compiled, missing;
} Load;

KernelCache *kernel_cache_create(const Toolchain *toolchain, void *context, const EngineOptions *options) {
  KernelCache *cache = g_new(KernelCache, 1);
  *cache = (KernelCache){.toolchain = toolchain,
                         .context = context,
                         .options = *options,
                         .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
  return cache;
}

static void close_module(G_GNUC_UNUSED void *shard, void *module, void *context) {
  KernelCache *cache = context;
  cache->toolchain->close(cache->context, module);
}

void kernel_cache_destroy(KernelCache *cache) {
  g_hash_table_foreach(cache->modules, close_module, cache);
  g_hash_table_unref(cache->modules);
  g_free(cache->identity);
  g_free(cache);
}

// The terminator goes in too, so that text cannot move from one field to the next unnoticed.
static void hash_field(GChecksum *checksum, const char *text) {
  g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static char **kernel_keys(const Program *program, const char *identity) {
  g_autoptr(GChecksum) common = g_checksum_new(G_CHECKSUM_SHA256);
  hash_field(common, identity);
  hash_field(common, program->prelude);
  char **keys = g_new0(char *, program->kernels.count + 1);
  for (int i = 0; i < program->kernels.count; i++) {
    g_autoptr(GChecksum) checksum = g_checksum_copy(common);
    hash_field(checksum, program->kernels.items[i].source);
    keys[i] = g_strdup(g_checksum_get_string(checksum));
  }
  return keys;
}

static void *open_module(const Load *load, const char *shard, GBytes *binary, GError **error) {
  KernelCache *cache = load->cache;
  void *module = g_hash_table_lookup(cache->modules, shard);
  if (module)
    return module;
  g_autofree char *path = cache_folder_shard_path(load->folder, shard);
  module = cache->toolchain->open(cache->context, path, binary, error);
  if (module)
    g_hash_table_insert(cache->modules, g_strdup(shard), module);
  return module;
}

static void *stored_module(const Load *load, const char *shard) {
  void *module = g_hash_table_lookup(load->cache->modules, shard);
  if (module || g_hash_table_contains(load->damaged, shard))
    return module;
  g_autoptr(GBytes) binary = cache_folder_read(load->folder, shard);
  if (binary)
    module = open_module(load, shard, binary, NULL);
  if (!module)
    g_hash_table_add(load->damaged, g_strdup(shard));
  return module;
}

static bool take_function(const Load *load, void *module, int kernel) {
  const char *name = load->program->kernels.items[kernel].name;
  load->functions[kernel] = load->cache->toolchain->find(load->cache->context, module, name);
  return load->functions[kernel] != NULL;
}

// Whatever is wrong with an entry, the remedy is to compile the kernel again.
static bool take_stored(const Load *load, int kernel) {
  g_autofree char *shard = cache_folder_find(load->folder, load->keys[kernel]);
  void *module = shard ? stored_module(load, shard) : NULL;
  return module && take_function(load, module, kernel);
}

static void report_progress(const Load *load) {
  const EngineOptions *options = &load->cache->options;
  if (options->on_compile)
    options->on_compile(options->context, load->compiled, load->missing);
}

static bool accept_shard(void *receiver, const Shard *shard, GError **error) {
  Load *load = receiver;
  g_autofree char *name = cache_folder_write(load->folder, shard->binary, error);
  void *module = name ? open_module(load, name, shard->binary, error) : NULL;
  if (!module)
    return false;
  for (guint i = 0; i < shard->kernels->len; i++) {
    int kernel = g_array_index(shard->kernels, int, i);
    if (!take_function(load, module, kernel))
      return fail_with(error, "the compiler's output lacks the kernel %s",
                       load->program->kernels.items[kernel].name);
    if (!cache_folder_link(load->folder, load->keys[kernel], name, error))
      return false;
  }
  load->compiled += (int)shard->kernels->len;
  report_progress(load);
  return true;
}

static bool compile_missing(Load *load, const GArray *missing, GError **error) {
  const KernelCache *cache = load->cache;
  int processors = host_threads();
  ShardWork work = {.jobs = cache->options.threads ? MIN(cache->options.threads, processors) : processors,
                    .compile = cache->toolchain->compile,
                    .compiler = cache->context,
                    .accept = accept_shard,
                    .receiver = load};
  load->missing = (int)missing->len;
  report_progress(load);
  return compile_in_shards(load->program, missing, &work, error);
}

bool kernel_cache_load(KernelCache *cache, const Program *program, void **functions, GError **error) {
  if (program->kernels.count == 0)
    return true;
  if (!cache->identity)
    cache->identity = cache->toolchain->identify(cache->context, error);
  g_autofree char *folder = cache->identity ? cache_folder_prepare(error) : NULL;
  if (!folder)
    return false;

  g_auto(GStrv) keys = kernel_keys(program, cache->identity);
  g_autoptr(GHashTable) damaged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Load load = {.cache = cache,
               .program = program,
               .functions = functions,
               .folder = folder,
               .keys = keys,
               .damaged = damaged};
  g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(int));
  for (int kernel = 0; kernel < program->kernels.count; kernel++)
    if (!take_stored(&load, kernel))
      g_array_append_val(missing, kernel);
  return missing->len == 0 || compile_missing(&load, missing, error);
}
