// Generated CUDA under the real NVRTC, which needs no GPU: for three generations of GPU, with no spills and
// no double precision.
//
// All the kernels of all the examples take most of an hour of processor time, so they are compiled only with
// NSM_TEST_EVERY_KERNEL=1. Otherwise it is those of the primitives, those of the quick start for two of the
// generations, and an eighth of the rest, picked by their hashes, for one generation each. A kernel that has
// passed is noted in the cache folder, and is not compiled again.
#include "runtime/device/cache_folder.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/cuda/nvrtc.h"
#include "runtime/selftest/op_cases.h"
#include "tests/support/examples.h"
#include "tests/support/test.h"

#include <glob.h>
#include <string.h>

static const int ARCHITECTURES[] = {80, 90, 120};
enum { GENERATIONS = G_N_ELEMENTS(ARCHITECTURES), SAMPLED_ONE_IN = 8 * GENERATIONS };

// Neighbours share functions, but NVRTC's time grows faster than its input.
enum { SHARD_BYTES = 600 << 10 };

typedef struct {
  const Nvrtc *nvrtc;
  int architecture;
  const char *source;
} Job;

// The message has the line before the complaint too, which names the function.
static GBytes *compile_cleanly(const Job *job, GError **error) {
  g_autoptr(GString) log = g_string_new(NULL);
  g_autoptr(GBytes) cubin = nvrtc_compile(job->nvrtc, job->source, job->architecture, log, error);
  g_autoptr(GRegex) complaint = g_regex_new("^(.*\\n)?.*(warning| [1-9][0-9]* bytes (stack frame|spill)).*",
                                            G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (cubin && (g_regex_match(complaint, log->str, 0, &match) || !strstr(log->str, "bytes spill stores"))) {
    g_autofree char *lines = g_match_info_fetch(match, 0);
    fail_with(error, "sm_%d: %s", job->architecture, lines ? lines : "the log says nothing of spills");
    return NULL;
  }
  return g_steal_pointer(&cubin);
}

typedef struct {
  int architecture;
  GString *source;
  GPtrArray *keys; // of its kernels
  char *origin;    // the file of its first kernel
} Shard;

typedef struct {
  const Nvrtc *nvrtc;
  char *cache;
  GThreadPool *pool;
  GHashTable *keys; // of all the kernels so far
  Shard *open[GENERATIONS];
  int failures;
} Checker;

static void check_shard(void *item, void *context) {
  Shard *shard = item;
  Checker *checker = context;
  g_autoptr(GError) error = NULL;
  g_autoptr(GBytes) cubin =
      compile_cleanly(&(Job){checker->nvrtc, shard->architecture, shard->source->str}, &error);
  for (guint i = 0; cubin && i < shard->keys->len; i++)
    cache_folder_note_pass(checker->cache, shard->keys->pdata[i], NULL);
  if (!cubin) {
    print_error("%s or a later example: %s\n", shard->origin, error->message);
    g_atomic_int_inc(&checker->failures);
  }
  g_string_free(shard->source, TRUE);
  g_ptr_array_unref(shard->keys);
  g_free(shard->origin);
  g_free(shard);
}

static void submit(Checker *checker, int generation) {
  if (checker->open[generation])
    g_thread_pool_push(checker->pool, g_steal_pointer(&checker->open[generation]), NULL);
}

static void add_kernel(Checker *checker, const Program *program, int kernel, int generation,
                       const char *origin) {
  g_autofree char *compiler = nvrtc_identity(checker->nvrtc, ARCHITECTURES[generation]);
  g_autofree char *all = g_strconcat(compiler, program->prelude, program->kernels.items[kernel].source, NULL);
  char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
  if (!g_hash_table_add(checker->keys, key) || cache_folder_has_pass(checker->cache, key))
    return;
  Shard **shard = &checker->open[generation];
  if (!*shard) {
    *shard = g_new(Shard, 1);
    **shard = (Shard){ARCHITECTURES[generation], g_string_new(program->prelude),
                      g_ptr_array_new_with_free_func(g_free), g_strdup(origin)};
  }
  g_string_append((*shard)->source, program->kernels.items[kernel].source);
  g_ptr_array_add((*shard)->keys, g_strdup(key));
  if ((*shard)->source->len > SHARD_BYTES)
    submit(checker, generation);
}

// Every kernel for the first `whole` generations, and a sample for the others.
static void add_program(Checker *checker, const Graph *graph, int whole, const char *origin) {
  g_autoptr(Program) program = compile(graph, &(CompileOptions){.target = CUDA_TARGET});
  for (int kernel = 0; kernel < program->kernels.count; kernel++)
    for (int generation = 0; generation < GENERATIONS; generation++)
      if (generation < whole ||
          (int)(g_str_hash(program->kernels.items[kernel].name) % SAMPLED_ONE_IN) == generation)
        add_kernel(checker, program, kernel, generation, origin);
}

static void add_graph(Checker *checker, const Graph *graph, int whole, const char *origin) {
  g_autoptr(Graph) initializer = compile_initializer(graph);
  add_program(checker, initializer, whole, origin);
  add_program(checker, graph, whole, origin);
  for (int i = 0; i < graph->loops.count; i++)
    for (LoopPart part = LOOP_START; part <= LOOP_TRIP; part++) {
      g_autoptr(Graph) assignments = compile_loop_part(graph, &graph->loops.items[i], part);
      add_program(checker, assignments, whole, origin);
    }
}

static void add_example(Checker *checker, const char *path) {
  int whole = g_getenv("NSM_TEST_EVERY_KERNEL")           ? GENERATIONS
              : g_str_has_suffix(path, "/quickstart.nsm") ? 2
                                                          : 0;
  g_autoptr(GPtrArray) graphs = example_graphs(path);
  for (guint i = 0; i < graphs->len; i++)
    add_graph(checker, graphs->pdata[i], whole, path);
}

static void the_primitives_and_the_examples_compile(void **state) {
  g_autofree char *cache = cache_folder_prepare(NULL);
  g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Checker checker = {*state, cache, .keys = keys};
  assert_non_null(cache);
  checker.pool = g_thread_pool_new(check_shard, &checker, (int)g_get_num_processors(), TRUE, NULL);
  g_autoptr(Graph) primitives = op_cases_graph();
  add_graph(&checker, primitives, GENERATIONS, "the primitives");
  glob_t found;
  assert_int_equal(glob(NSM_SOURCE_DIR "/examples/{,*/}*.nsm", GLOB_BRACE, NULL, &found), 0);
  for (size_t i = 0; i < found.gl_pathc; i++)
    add_example(&checker, found.gl_pathv[i]);
  for (int generation = 0; generation < GENERATIONS; generation++)
    submit(&checker, generation);
  g_thread_pool_free(checker.pool, FALSE, TRUE);
  print_message("%u compilations of kernels from %zu examples\n", g_hash_table_size(keys), found.gl_pathc);
  globfree(&found);
  assert_int_equal(checker.failures, 0);
}

static void faults_are_noticed(void **state) {
  GError *error = NULL;
  assert_null(compile_cleanly(&(Job){*state, 80, "__global__ void f() { undeclared(); }"}, &error));
  assert_error_says(&error, "undeclared");
  assert_null(compile_cleanly(&(Job){*state, 80, "__global__ void f(float *p) { *p *= 0.1; }"}, &error));
  assert_error_says(&error, "double");
  assert_null(compile_cleanly(
      &(Job){*state, 80, "__global__ void f(int *p) { volatile int a[64]; a[p[0]] = 1; p[0] = a[p[1]]; }"},
      &error));
  assert_error_says(&error, "stack frame");
}

static int open_nvrtc(void **state) {
  *state = nvrtc_create(NULL);
  return *state ? 0 : -1;
}

static int close_nvrtc(void **state) {
  nvrtc_destroy(*state);
  return 0;
}

int main(void) {
  enum { SKIPPED = 77 };
  g_autoptr(Nvrtc) installed = nvrtc_create(NULL);
  if (!installed)
    return SKIPPED;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(faults_are_noticed),
      cmocka_unit_test(the_primitives_and_the_examples_compile),
  };
  return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
