#include "compiler/print/cuda_definitions.h"

#include "compiler/print/source.h"

const char *define_once(Definitions *definitions, const char *kind, const GString *text) {
  g_autofree char *name = name_from_text(kind, text);
  if (!g_hash_table_contains(definitions->names, name)) {
    g_string_append_printf(definitions->out,
                           "#ifndef has_%1$s\n#define has_%1$s\nnamespace %1$s {\n%2$s}\n#endif\n", name,
                           text->str);
    g_hash_table_add(definitions->names, g_strdup(name));
  }
  return g_hash_table_lookup(definitions->names, name);
}
