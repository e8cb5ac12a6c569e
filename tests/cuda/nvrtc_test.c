// Generated CUDA under the real NVRTC, which needs no GPU.
#include "runtime/device/cuda/cuda_device.h"
#include "runtime/device/cuda/nvrtc.h"
#include "tests/devices/programs.h"
#include "tests/support/test.h"

#include <string.h>

static const int ARCHITECTURES[] = {80, 90};

static void assert_compiles_cleanly(const Nvrtc *nvrtc, const char *source) {
  for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GBytes) cubin = nvrtc_compile(nvrtc, source, ARCHITECTURES[i], log, &error);
    assert_no_error(error);
    assert_memory_equal(g_bytes_get_data(cubin, NULL), "\177ELF", 4);
    assert_non_null(strstr(log->str, "bytes stack frame"));
    if (g_regex_match_simple("warning|[1-9][0-9]* bytes (stack frame|spill)", log->str, 0, 0))
      fail_msg("%.4000s", log->str);
  }
}

static void the_prelude_compiles(void **state) {
  g_autoptr(Arena) arena = arena_create();
  assert_compiles_cleanly(
      *state,
      arena_printf(arena, "%sextern \"C\" __global__ void all(float *RESTRICT out, const float *p) {\n%s}\n",
                   print_prelude(arena, &CUDA_TARGET), WHOLE_VOCABULARY));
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
      cmocka_unit_test(a_failure_carries_the_log),
  };
  return cmocka_run_group_tests(tests, open_nvrtc, close_nvrtc);
}
