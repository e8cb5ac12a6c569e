#include "tests/support/examples.h"

#include "tests/support/test.h"

Graph *example_graph(const char *path, const char *const *defines, const char *name) {
  Settings settings = {.operand = (char *)path, .defines = (char **)defines, .graph = (char *)name};
  g_autoptr(GError) error = NULL;
  g_autoptr(Experiment) experiment = experiment_open(&settings, &error);
  GraphChoice choice;
  Graph *graph = experiment && experiment_choose_graph(experiment, &choice, &error)
                     ? experiment_graph(experiment, choice, 1, &error)
                     : NULL;
  assert_no_error(error);
  return graph;
}
