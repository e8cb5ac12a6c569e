#include "tests/support/examples.h"

#include "runtime/data/writer.h"
#include "tests/support/test.h"

#include <glib/gstdio.h>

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

static void take(GPtrArray *graphs, Graph **graph) {
  if (*graph)
    g_ptr_array_add(graphs, g_steal_pointer(graph));
}

static void take_trained(GPtrArray *graphs, const Experiment *experiment) {
  g_autoptr(GError) error = NULL;
  g_autoptr(TrainingPlan) plan = experiment_plan(experiment, &error);
  bool predicts = plan && module_dynamics(experiment->module) != DYNAMICS_NONE;
  g_autoptr(Rollout) test = predicts ? experiment_test(experiment, plan, &error) : NULL;
  assert_no_error(error);
  g_assert(plan);
  for (int stage = 0; stage < plan->stage_count; stage++)
    take(graphs, &plan->stages[stage].step);
  take(graphs, &plan->encoding);
  if (test) {
    take(graphs, &test->encoding);
    take(graphs, &test->prediction);
    take(graphs, &test->decoding);
  }
}

// One trajectory, of ten years' days.
static char *write_stand_in(void) {
  g_autoptr(Dataset) dataset =
      dataset_create("stand-in", 1, 3652, (DataFacts){.grid = SHAPE(200), .channels = 1}, DATA_VALUES, NULL);
  char *path = NULL;
  g_close(g_file_open_tmp("nsm-XXXXXX.h5", &path, NULL), NULL);
  assert_true(dataset_write(dataset, NULL, path, NULL));
  return path;
}

GPtrArray *example_graphs(const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = module_open(path, NULL, &error);
  assert_no_error(error);
  GPtrArray *graphs = g_ptr_array_new_with_free_func((GDestroyNotify)graph_destroy);
  if (module_stage_count(module) == 0) {
    g_ptr_array_add(graphs, example_graph(path, NULL, NULL));
    return graphs;
  }
  g_autofree char *stand_in = g_str_equal(module_data(module)->function, "file") ? write_stand_in() : NULL;
  Settings plain = {.operand = (char *)path};
  Settings replaced = {(char *)path,    .data = stand_in, .fields = "u",
                       .axes = "n,t,x", .time = "t",      .coordinates = "x"};
  g_autoptr(Experiment) experiment = experiment_open(stand_in ? &replaced : &plain, &error);
  if (stand_in)
    g_remove(stand_in);
  assert_no_error(error);
  take_trained(graphs, experiment);
  return graphs;
}
