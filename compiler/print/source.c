#include "compiler/print/source.h"

#include "compiler/ir/embedded.h"

#include <math.h>
#include <string.h>

void print_float(GString *out, double value) {
  float single = (float)value;
  if (!isfinite(single)) {
    g_string_append(out, isnan(single) ? "NOT_A_NUMBER" : single < 0 ? "-INF" : "INF");
    return;
  }
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append(out, g_ascii_formatd(text, sizeof text, "%.9g", single));
  g_string_append(out, strpbrk(text, ".e") ? "f" : ".0f");
}

char *name_from_text(const char *prefix, const GString *text) {
  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
  return g_strdup_printf("%s_%.20s", prefix, hash);
}

const char *print_prelude(Arena *arena, const Target *target) {
  static const char *const c_files[] = {"cpu.h", "math.h", NULL};
  static const char *const cuda_files[] = {"gpu_scalar.h", "math.h",     "ptx.h",
                                           "gpu_vector.h", "gpu_tile.h", NULL};
  g_autoptr(GString) text = g_string_new(NULL);
  if (target->dialect == DIALECT_C)
    g_string_printf(text, "#define LANES %d\n", target->lanes);
  for (const char *const *name = target->dialect == DIALECT_C ? c_files : cuda_files; *name; name++)
    g_string_append_printf(text, "%s\n", embedded_text(EMBEDDED_PRELUDES, *name));
  return arena_copy(arena, text->str, text->len + 1, 1);
}

static void print_harmless(GString *out, const char *text) {
  for (; *text; text++)
    g_string_append_c(out, g_ascii_iscntrl(*text) || strchr("\\?\"", *text) ? '_' : *text);
}

void print_origin(GString *out, Origin origin) {
  print_harmless(out, origin.file ? origin.file : "(no source)");
  if (origin.file)
    g_string_append_printf(out, ":%d", origin.line);
  if (origin.scope && *origin.scope) {
    g_string_append(out, " (");
    print_harmless(out, origin.scope);
    g_string_append_c(out, ')');
  }
}

void print_program(GString *out, const Program *program) {
  g_autoptr(Arena) arena = arena_create();
  typedef VECTOR(Origin) Origins;
  Origins *origins = ARENA_NEW(arena, Origins, program->kernels.count);
  for (int p = 0; p < program->phases.count; p++) {
    const Phase *phase = &program->phases.items[p];
    for (int i = 0; i < phase->launch_count; i++)
      if (phase->launches[i].kernel >= 0)
        VECTOR_PUSH(arena, origins[phase->launches[i].kernel], phase->launches[i].origin);
  }
  g_string_append(out, program->prelude);
  for (int kernel = 0; kernel < program->kernels.count; kernel++) {
    g_string_append_c(out, '\n');
    for (int i = 0; i < origins[kernel].count; i++) {
      print_origin(g_string_append(out, "// "), origins[kernel].items[i]);
      g_string_append_c(out, '\n');
    }
    g_string_append(out, program->kernels.items[kernel].source);
  }
}
