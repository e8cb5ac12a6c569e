#include "tests/support/transformer.h"

#include "tests/support/modules.h"

Graph *transformer_gradients(void) {
  g_autoptr(GError) error = NULL;
  g_autofree char *path = source_path(TRANSFORMER_FILE);
  g_autoptr(Module) module =
      module_open(path, (const char *[]){"batch=11", "width=32", "heads=2", NULL}, &error);
  assert_no_error(error);
  Graph *graph = module_entry(module, &(DataFacts){.grid = SHAPE(64), .channels = 32}, NULL, 0,
                              ENTRY_OUTPUTS_AND_GRADIENTS, &error);
  assert_no_error(error);
  return graph;
}
