#include "tests/cuda/doubles/host_compiler.h"

#include "compiler/ir/embedded.h"
#include "tests/cuda/doubles/settings.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

extern const EmbeddedFile EMBEDDED_SHIM[];

#ifdef NSM_SANITIZE
#define SANITIZER_FLAGS " -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
#else
#define SANITIZER_FLAGS ""
#endif

// A test's kernels take longer to compile than to run: in all, -Og costs 1.4 times the time of -O0, and
// -O1 1.9 times. They cast pointers freely, and need no library but what the doubles' own brings with it.
#define FLAGS                                                                                                \
  "-std=c++17 -O0 -w -pipe -shared -fPIC -nostdlib -fvisibility=hidden -fno-exceptions -fno-rtti "           \
  "-fno-strict-aliasing -fno-math-errno" SANITIZER_FLAGS

static char *shim(void) {
  return g_strconcat(embedded_text(EMBEDDED_SHIM, "abi.h"), embedded_text(EMBEDDED_SHIM, "cuda.hpp"), NULL);
}

char *host_compiler_hash(void) {
  g_autofree char *text = shim();
  g_autofree char *all = g_strconcat(HOST_COMPILER FLAGS, setting_text("FLAGS"), text, NULL);
  return g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
}

static void append_entry_points(GString *source, const char *text) {
  g_autoptr(GRegex) kernel = g_regex_new(
      "extern\\s+\"C\"\\s+__global__(?:\\s+void|\\s+__launch_bounds__\\(([^,)]+)[^)]*\\))+\\s+(\\w+)\\(",
      G_REGEX_RAW, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  for (g_regex_match(kernel, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
    g_autofree char *bound = g_match_info_fetch(match, 1), *name = g_match_info_fetch(match, 2);
    g_string_append_printf(source, "\nEMULATED_KERNEL(%s, %s)", name, *bound ? bound : "1024");
  }
}

static char *whole_source(const char *text, int architecture) {
  g_autofree char *before = shim();
  GString *source = g_string_new(before);
  g_string_append_printf(source, "#define __CUDA_ARCH__ %d0\n#line 1 \"kernels.cu\"\n%s", architecture, text);
  append_entry_points(source, text);
  return g_string_free(source, FALSE);
}

static bool run_compiler(const char *input, const char *output, GString *log, GError **error) {
  Dl_info doubles;
  dladdr(EMBEDDED_SHIM, &doubles);
  g_autofree char *library = g_shell_quote(doubles.dli_fname), *from = g_shell_quote(input),
                  *to = g_shell_quote(output), *messages = NULL;
  g_autofree char *command = g_strdup_printf("'" HOST_COMPILER "' " FLAGS " %s %s %s -o %s",
                                             setting_text("FLAGS"), from, library, to);
  int status = 0;
  if (!g_spawn_command_line_sync(command, NULL, &messages, &status, error))
    return false;
  g_string_append(log, messages);
  return status == 0;
}

static GBytes *compile_in(const char *folder, const char *source, GString *log, GError **error) {
  g_autofree char *input = g_build_filename(folder, "kernels.cpp", NULL);
  g_autofree char *output = g_build_filename(folder, "kernels.so", NULL);
  char *object = NULL;
  size_t bytes = 0;
  if (g_file_set_contents_full(input, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
      run_compiler(input, output, log, error))
    g_file_get_contents(output, &object, &bytes, error);
  g_remove(input);
  g_remove(output);
  g_rmdir(folder);
  return object ? g_bytes_new_take(object, bytes) : NULL;
}

GBytes *host_compile(const char *text, int architecture, GString *log) {
  g_autoptr(GError) error = NULL;
  g_autofree char *source = whole_source(text, architecture);
  g_autofree char *folder = g_dir_make_tmp("nsm-double-XXXXXX", &error);
  GBytes *object = folder ? compile_in(folder, source, log, &error) : NULL;
  if (error)
    g_string_append(log, error->message);
  return object;
}
