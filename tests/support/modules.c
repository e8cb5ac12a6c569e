#include "tests/support/modules.h"

#include "compiler/interpret/interpret.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <math.h>

int enter_scratch_folder(void **state) {
  *state = g_dir_make_tmp("nsm-source-XXXXXX", NULL);
  return *state ? g_chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *position G_GNUC_UNUSED) {
  return g_remove(path);
}

int leave_scratch_folder(void **state) {
  g_autofree char *folder = *state;
  return g_chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_source(const char *path, const char *text, gssize length) {
  g_autofree char *folder = g_path_get_dirname(path);
  assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
  assert_true(g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

Module *open_source(const char *text, const char *const *defines, GError **error) {
  write_source("main.nsm", text, -1);
  return module_open("main.nsm", defines, error);
}

const DataFacts *small_facts(const Module *module) {
  static const DataFacts FACTS = {
      .grid = {.rank = 1, .size = {16}}, .channels = 1, .use = {.runs = 4, .frames = 9, .frames_at_once = 8}};
  return module_data(module) ? &FACTS : NULL;
}

static bool replace_graph(Graph **latest, Graph *graph) {
  graph_destroy(*latest);
  *latest = graph;
  return graph != NULL;
}

Graph *build_graphs(Module *module, GError **error) {
  DataFacts used = module_data(module) ? *small_facts(module) : (DataFacts){0};
  const DataFacts *facts = module_data(module) ? &used : NULL;
  if (facts && !module_find_latent(module, &used, error))
    return NULL;
  Graph *latest = graph_create();
  if (module_declares(module, "decode") && !replace_graph(&latest, module_decoding(module, facts, 2, error)))
    return NULL;
  if (module_dynamics(module) != DYNAMICS_NONE &&
      !replace_graph(&latest, module_prediction(module, facts, 2, error)))
    return NULL;
  for (int stage = 0; stage < module_stage_count(module); stage++)
    if (!replace_graph(&latest, module_training_step(module, facts, stage, &(TrainingStage){0}, error)))
      return NULL;
  if (module_declares(module, "forward"))
    replace_graph(&latest, module_entry(module, facts, NULL, 0, ENTRY_OUTPUTS, error));
  return latest;
}

Graph *forward_graph(const char *text, EntryMode mode) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = open_source(text, NULL, &error);
  assert_no_error(error);
  Graph *graph = module_entry(module, NULL, NULL, 0, mode, &error);
  assert_no_error(error);
  return graph;
}

const double *new_value(const Graph *graph, const char *name, const double *const *variables, Arena *arena) {
  const Variable *variable = graph_variable(graph, name);
  if (!variable || variable->next == NO_NODE) {
    fail_msg("the graph does not assign %s", name);
    g_assert_not_reached();
  }
  return interpret(graph, variable->next,
                   variables ? variables : ARENA_NEW(arena, const double *, graph->variables.count), arena);
}

double forward_value(Module *module) {
  GError *error = NULL;
  g_autoptr(Graph) graph = module_entry(module, small_facts(module), NULL, 0, ENTRY_OUTPUTS, &error);
  assert_no_error(error);
  g_autoptr(Arena) arena = arena_create();
  return *new_value(graph, OUTPUT_PREDICTION, NULL, arena);
}

void assert_close(const char *what, double actual, double expected) {
  if (!(fabs(actual - expected) <= 1e-8 * (fabs(expected) + 1e-2)))
    fail_msg("%s is %.12g, not %.12g", what, actual, expected);
}
