// The library in models/, interpreted, against the values that reference.py computed with PyTorch.
#include "compiler/interpret/interpret.h"
#include "tests/support/modules.h"

#include <math.h>

#define HERE NSM_SOURCE_DIR "/tests/models/"

static Module *must_open(const char *path) {
  GError *error = NULL;
  Module *module = module_open(path, NULL, &error);
  assert_no_error(error);
  return module;
}

// Inputs and parameters as in reference.py; zeros for the rest.
static const double **given_variables(const Graph *graph, Arena *arena) {
  const double **variables = ARENA_NEW(arena, const double *, graph->variables.count);
  for (int number = 0; number < graph->variables.count; number++) {
    const Variable *variable = &graph->variables.items[number];
    if (variable->role != ROLE_INPUT && variable->role != ROLE_PARAMETER)
      continue;
    double phase = 0, *values = ARENA_NEW(arena, double, shape_count(variable->shape));
    for (const char *letter = variable->name; *letter; letter++)
      phase += *letter;
    for (int i = 0; i < shape_count(variable->shape); i++)
      values[i] = sin(phase + 0.9 * i + 0.05 * i * i);
    variables[number] = values;
  }
  return variables;
}

static int variable_number(const Graph *graph, const char *name) {
  const Variable *variable = graph_variable(graph, name);
  assert_non_null(variable);
  return (int)(variable - graph->variables.items);
}

static void assert_as_expected(const char *group, const Graph *graph, const double *const *values) {
  json_t *all = json_load_file(HERE "expected.json", 0, NULL), *expected;
  assert_true(json_object_size(json_object_get(all, group)) > 0);
  const char *name;
  json_object_foreach(json_object_get(all, group), name, expected) {
    int number = variable_number(graph, name);
    Shape shape = graph->variables.items[number].shape;
    const json_t *sizes = json_object_get(expected, "shape"), *elements = json_object_get(expected, "values");
    assert_int_equal(shape.rank, json_array_size(sizes));
    for (int axis = 0; axis < shape.rank; axis++)
      assert_int_equal(shape.size[axis], json_integer_value(json_array_get(sizes, axis)));
    for (int64_t i = 0; i < shape_count(shape); i++)
      assert_close(name, values[number][i], json_number_value(json_array_get(elements, i)));
  }
  json_decref(all);
}

static void layers_and_losses_agree(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module = must_open(HERE "layers.nsm");
  GError *error = NULL;
  g_autoptr(Graph) graph = module_entry(module, NULL, NULL, 0, ENTRY_OUTPUTS, &error);
  assert_no_error(error);
  g_autoptr(Arena) arena = arena_create();
  assert_as_expected("layers", graph, interpret_run(graph, given_variables(graph, arena), arena));
}

static void run_step(const Graph *graph, const double **variables, Arena *arena) {
  const double **next = interpret_run(graph, variables, arena);
  for (int i = 0; i < graph->variables.count; i++)
    if (next[i])
      variables[i] = next[i];
}

static void optimisers_and_schedules_agree(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module = must_open(HERE "training.nsm");
  assert_int_equal(module_stage_count(module), 4);
  for (int number = 0; number < module_stage_count(module); number++) {
    GError *error = NULL;
    TrainingStage stage;
    g_autoptr(Graph) graph = module_training_step(module, small_facts(module), number, &stage, &error);
    assert_no_error(error);
    g_autoptr(Arena) arena = arena_create();
    const double **variables = given_variables(graph, arena);
    double steps = (double)stage.steps;
    if (graph_variable(graph, CLOCK_STEPS))
      variables[variable_number(graph, CLOCK_STEPS)] = &steps;
    for (int step = 0; step < stage.steps; step++)
      run_step(graph, variables, arena);
    assert_as_expected(stage.name, graph, variables);
  }
}

static void initialisers_have_the_right_moments(void **state G_GNUC_UNUSED) {
  const struct {
    const char *initialiser;
    double mean, variance;
  } cases[] = {{"uniform(1, 4)", 2.5, 0.75}, {"normal(2)", 0, 4}, {"fan_in_uniform(4)", 0, 1.0 / 12}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text =
        g_strdup_printf("import nn\nconst x = %s([20000]) - %g\nforward() = stack([mean(x), mean(x ^ 2)])",
                        cases[i].initialiser, cases[i].mean);
    g_autoptr(Module) module = open_source(text, NULL, NULL);
    g_autoptr(Graph) graph = build_graphs(module, NULL);
    g_autoptr(Arena) arena = arena_create();
    const double *moments = new_value(graph, OUTPUT_PREDICTION, NULL, arena);
    // Each bound is at least four standard errors.
    assert_true(fabs(moments[0]) < 0.03 * sqrt(cases[i].variance));
    assert_true(fabs(moments[1] / cases[i].variance - 1) < 0.04);
  }
}

static void ditto_has_the_size_of_its_paper(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module = must_open(NSM_SOURCE_DIR "/examples/quickstart.nsm");
  GError *error = NULL;
  TrainingStage stage;
  g_autoptr(Graph) graph = module_training_step(
      module, &(DataFacts){.grid = SHAPE(128), .channels = 1, .use = {.runs = 1, .frames = 2}}, 0, &stage,
      &error);
  assert_no_error(error);
  int64_t trained = 0;
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->role == ROLE_PARAMETER && variable->next != NO_NODE && variable->initial != NO_NODE)
      trained += shape_count(variable->shape);
  }
  assert_int_equal(trained, 1127233);
  int count;
  const BlockSummary *whole = module_blocks(module, &count);
  assert_int_equal(whole->parameters, 1127233);
  // The authors' network takes 0.170 GFLOP a sample, forward and backward; forward is a third.
  assert_in_range(3 * whole->flops / stage.batch, 169000000, 171000000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(layers_and_losses_agree),
      cmocka_unit_test(optimisers_and_schedules_agree),
      cmocka_unit_test_setup_teardown(initialisers_have_the_right_moments, enter_scratch_folder,
                                      leave_scratch_folder),
      cmocka_unit_test(ditto_has_the_size_of_its_paper),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
