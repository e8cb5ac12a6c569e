// Generated CUDA under the real NVRTC, which needs no GPU: every kernel of every example, for three
// generations of GPU, with no spills and no double precision.
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/cuda/nvrtc.h"
#include "runtime/selftest/op_cases.h"
#include "tests/support/modules.h"

#include <glob.h>
#include <string.h>

static const int ARCHITECTURES[] = {80, 90, 120};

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

// All the kernels in one text, so that what they have in common is compiled once.
typedef struct {
  GString *source;
  GHashTable *names;
} Collection;

static void collect(Collection *collection, const Graph *graph) {
  g_autoptr(Program) program = compile(graph, &(CompileOptions){.target = CUDA_TARGET});
  if (collection->source->len == 0)
    g_string_append(collection->source, program->prelude);
  for (int i = 0; i < program->kernels.count; i++)
    if (g_hash_table_add(collection->names, g_strdup(program->kernels.items[i].name)))
      g_string_append(collection->source, program->kernels.items[i].source);
}

static void collect_example(Collection *collection, const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(path, NULL, &error);
  assert_no_error(error);
  // The grid of the heat equation's file, and else of the generators.
  DataFacts facts = {.grid = SHAPE(g_str_has_suffix(path, "/heat.nsm") ? 200 : 128),
                     .channels = 1,
                     .use = {.runs = 1, .frames = 100}};
  TrainingStage stage;
  g_autoptr(Graph) step = module_training_step(module, &facts, 0, &stage, &error);
  assert_no_error(error);
  g_autoptr(Graph) prediction = module_prediction(module, &facts, stage.batch, &error);
  assert_no_error(error);
  g_autoptr(Graph) initializer = compile_initializer(step);
  collect(collection, initializer);
  collect(collection, step);
  collect(collection, prediction);
}

static void *compile_in_thread(void *context) {
  GError *error = NULL;
  g_bytes_unref(compile_cleanly(context, &error));
  return error;
}

static void every_primitive_and_example_compiles(void **state) {
  g_autoptr(GString) source = g_string_new(NULL);
  g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Collection collection = {source, names};
  g_autoptr(Graph) primitives = op_cases_graph();
  collect(&collection, primitives);
  glob_t found;
  assert_int_equal(glob(NSM_SOURCE_DIR "/examples/{,*/}*.nsm", GLOB_BRACE, NULL, &found), 0);
  for (size_t i = 0; i < found.gl_pathc; i++)
    collect_example(&collection, found.gl_pathv[i]);
  print_message("%u kernels of %zu examples\n", g_hash_table_size(names), found.gl_pathc);
  globfree(&found);

  enum { COUNT = G_N_ELEMENTS(ARCHITECTURES) };
  Job jobs[COUNT];
  GThread *threads[COUNT];
  GError *errors[COUNT];
  for (int i = 0; i < COUNT; i++) {
    jobs[i] = (Job){*state, ARCHITECTURES[i], source->str};
    threads[i] = g_thread_new("nvrtc", compile_in_thread, &jobs[i]);
  }
  for (int i = 0; i < COUNT; i++)
    errors[i] = g_thread_join(threads[i]);
  for (int i = 0; i < COUNT; i++)
    assert_no_error(errors[i]);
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
      cmocka_unit_test(every_primitive_and_example_compiles),
  };
  return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
