// Generated CUDA under the real NVRTC, which needs no GPU: every kernel of every example, for three
// generations of GPU, with no spills and no double precision.
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/cuda/nvrtc.h"
#include "runtime/device/shards.h"
#include "runtime/selftest/op_cases.h"
#include "tests/support/modules.h"

#include <glob.h>
#include <string.h>

static const int ARCHITECTURES[] = {80, 90, 120};

typedef struct {
  const Nvrtc *nvrtc;
  int architecture;
} Compiler;

// The message has the line before the complaint too, which names the function.
static GBytes *compile_cleanly(void *context, const char *source, GError **error) {
  const Compiler *compiler = context;
  g_autoptr(GString) log = g_string_new(NULL);
  g_autoptr(GBytes) cubin = nvrtc_compile(compiler->nvrtc, source, compiler->architecture, log, error);
  g_autoptr(GRegex) complaint = g_regex_new("^(.*\\n)?.*(warning| [1-9][0-9]* bytes (stack frame|spill)).*",
                                            G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (cubin && (g_regex_match(complaint, log->str, 0, &match) || !strstr(log->str, "bytes spill stores"))) {
    g_autofree char *lines = g_match_info_fetch(match, 0);
    fail_with(error, "sm_%d: %s", compiler->architecture, lines ? lines : "the log says nothing of spills");
    return NULL;
  }
  return g_steal_pointer(&cubin);
}

static bool count_kernels(void *count, const Shard *shard, G_GNUC_UNUSED GError **error) {
  *(guint *)count += shard->kernels->len;
  return true;
}

static void assert_kernels_compile(const Nvrtc *nvrtc, const Graph *graph, Precision precision) {
  CompileOptions options = {.target = CUDA_TARGET};
  options.target.precision = precision;
  g_autoptr(Program) program = compile(graph, &options);
  g_autoptr(GArray) kernels = g_array_new(FALSE, FALSE, sizeof(int));
  for (int i = 0; i < program->kernels.count; i++)
    g_array_append_val(kernels, i);
  for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++) {
    g_autoptr(GError) error = NULL;
    guint compiled = 0;
    ShardWork work = {(int)g_get_num_processors(), compile_cleanly, &(Compiler){nvrtc, ARCHITECTURES[i]},
                      count_kernels, &compiled};
    compile_in_shards(program, kernels, &work, &error);
    assert_no_error(error);
    assert_int_equal(compiled, program->kernels.count);
  }
}

static void every_primitive_compiles(void **state) {
  g_autoptr(Graph) graph = op_cases_graph();
  assert_kernels_compile(*state, graph, PRECISION_F32);
}

static void assert_example_compiles(const Nvrtc *nvrtc, const char *path) {
  print_message("%s\n", path);
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(path, NULL, &error);
  assert_no_error(error);
  // The grid of the heat equation's file, and else of the generators.
  DataFacts facts = {.grid = SHAPE(g_str_has_suffix(path, "/heat.nsm") ? 200 : 128), .channels = 1};
  TrainingStage stage;
  g_autoptr(Graph) step = module_training_step(module, &facts, 0, &stage, &error);
  assert_no_error(error);
  g_autoptr(Graph) prediction = module_prediction(module, &facts, stage.batch, &error);
  assert_no_error(error);
  g_autoptr(Graph) initializer = compile_initializer(step);
  assert_kernels_compile(nvrtc, initializer, PRECISION_F32);
  assert_kernels_compile(nvrtc, step, PRECISION_F32);
  assert_kernels_compile(nvrtc, prediction, PRECISION_F32);
}

static void every_example_compiles(void **state) {
  glob_t found;
  assert_int_equal(glob(NSM_SOURCE_DIR "/examples/{,*/}*.nsm", GLOB_BRACE, NULL, &found), 0);
  for (size_t i = 0; i < found.gl_pathc; i++)
    assert_example_compiles(*state, found.gl_pathv[i]);
  globfree(&found);
}

static void faults_are_noticed(void **state) {
  Compiler compiler = {*state, 80};
  GError *error = NULL;
  assert_null(compile_cleanly(&compiler, "__global__ void f() { undeclared(); }", &error));
  assert_error_says(&error, "undeclared");
  assert_null(compile_cleanly(&compiler, "__global__ void f(float *p) { *p *= 0.1; }", &error));
  assert_error_says(&error, "double");
  assert_null(compile_cleanly(
      &compiler, "__global__ void f(int *p) { volatile int a[64]; a[p[0]] = 1; p[0] = a[p[1]]; }", &error));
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
      cmocka_unit_test(every_primitive_compiles),
      cmocka_unit_test(every_example_compiles),
  };
  return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
