// Generated CUDA under the real NVRTC, which needs no GPU.
#include "compiler/frontend/module.h"
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/cuda/nvrtc.h"
#include "tests/devices/programs.h"
#include "tests/support/op_cases.h"
#include "tests/support/test.h"

#include <string.h>

static const int ARCHITECTURES[] = {80, 90};

// Patterns of what a log must not say.
#define WARNINGS_OR_SPILLS "warning| [1-9][0-9]* bytes (stack frame|spill)"

// A failure shows the line before the complaint too, which names the kernel.
static void assert_no_complaint(const char *log, const char *forbidden) {
  g_autofree char *lines = g_strdup_printf("^(.*\\n)?.*(%s).*", forbidden);
  g_autoptr(GRegex) complaint = g_regex_new(lines, G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (g_regex_match(complaint, log, 0, &match))
    fail_msg("%s", g_match_info_fetch(match, 0));
}

static void assert_compiles(const Nvrtc *nvrtc, const char *source, const char *forbidden) {
  for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GBytes) cubin = nvrtc_compile(nvrtc, source, ARCHITECTURES[i], log, &error);
    assert_no_error(error);
    assert_memory_equal(g_bytes_get_data(cubin, NULL), "\177ELF", 4);
    assert_non_null(strstr(log->str, "bytes stack frame"));
    assert_no_complaint(log->str, forbidden);
  }
}

static void the_prelude_compiles(void **state) {
  g_autoptr(Arena) arena = arena_create();
  assert_compiles(
      *state,
      arena_printf(arena, "%sextern \"C\" __global__ void all(float *RESTRICT out, const float *p) {\n%s}\n",
                   print_prelude(arena, &CUDA_TARGET), WHOLE_VOCABULARY),
      WARNINGS_OR_SPILLS);
}

static void assert_kernels_compile(const Nvrtc *nvrtc, const Graph *graph) {
  g_autoptr(Program) program = compile(graph, &(CompileOptions){.target = CUDA_TARGET});
  g_autoptr(GString) source = g_string_new(program->prelude);
  for (int i = 0; i < program->kernels.count; i++)
    g_string_append(source, program->kernels.items[i].source);
  assert_compiles(nvrtc, source->str, WARNINGS_OR_SPILLS);
}

static void every_primitive_compiles(void **state) {
  g_autoptr(Graph) graph = op_cases_graph();
  assert_kernels_compile(*state, graph);
}

static void the_quick_start_compiles(void **state) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(NSM_SOURCE_DIR "/examples/quickstart.nsm", NULL, &error);
  assert_no_error(error);
  DataFacts facts = {.grid = SHAPE(128), .channels = 1};
  TrainingStage stage;
  g_autoptr(Graph) step = module_training_step(module, &facts, 0, &stage, &error);
  assert_no_error(error);
  g_autoptr(Graph) prediction = module_prediction(module, &facts, stage.batch, &error);
  assert_no_error(error);
  g_autoptr(Graph) initializer = compile_initializer(step);
  assert_kernels_compile(*state, initializer);
  assert_kernels_compile(*state, step);
  assert_kernels_compile(*state, prediction);
}

static void a_failure_carries_the_log(void **state) {
  GError *error = NULL;
  assert_null(nvrtc_compile(*state, "__global__ void f() { undeclared(); }", 80, NULL, &error));
  assert_error_says(&error, "undeclared");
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
      cmocka_unit_test(the_prelude_compiles),
      cmocka_unit_test(every_primitive_compiles),
      cmocka_unit_test(the_quick_start_compiles),
      cmocka_unit_test(a_failure_carries_the_log),
  };
  return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
