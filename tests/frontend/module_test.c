// What surrounds the language: files, imports, overrides, saving, and the parts of module.h.
#include "compiler/interpret/interpret.h"
#include "tests/support/modules.h"

#include <glib/gstdio.h>
#include <string.h>

#define DEFINES(...) ((const char *const[]){__VA_ARGS__, NULL})

static Module *must_open(const char *text, const char *const *defines) {
  GError *error = NULL;
  Module *module = open_source(text, defines, &error);
  assert_no_error(error);
  return module;
}

static Graph *must_build(Module *module) {
  GError *error = NULL;
  Graph *graph = build_graphs(module, &error);
  assert_no_error(error);
  return graph;
}

static void assert_gives(const char *text, const char *const *defines, double expected) {
  g_autoptr(Module) module = must_open(text, defines);
  assert_close(text, forward_value(module), expected);
}

static void assert_rejected(const char *text, const char *const *defines, const char *message) {
  GError *error = NULL;
  assert_null(open_source(text, defines, &error));
  assert_error_says(&error, message);
}

static void assert_json(const json_t *json, const char *expected) {
  g_autofree char *text = json_dumps(json, JSON_COMPACT);
  assert_string_equal(text, expected);
}

// ---- Files

static void editors_make_no_difference(void **state G_GNUC_UNUSED) {
  assert_gives("\xEF\xBB\xBF"
               "forward() {\r\n\ta = 2 # \xCE\xBD\r\n\treturn a\r\n}",
               NULL, 2);
  assert_gives("const a = 3\rforward() = a # Latin-1: \xE9\xFF", NULL, 3);
  assert_rejected("\xEF\xBB\xBF# \xCE\xBD\r\nconst a =\t[\"\xCE\xBD\", b]\r\n", NULL,
                  "main.nsm:2:17: error: unknown name 'b'\n"
                  "    const a =\t[\"\xCE\xBD\", b]\n"
                  "             \t      ^");
}

static void unreadable_files_are_explained(void **state G_GNUC_UNUSED) {
  GError *error = NULL;
  write_source("marked.nsm", "\xFF\xFE#\0", 4);
  write_source("unmarked.nsm", "#\0 \0", 4);
  assert_null(module_open("marked.nsm", NULL, &error));
  assert_error_says(&error, "marked.nsm is encoded as UTF-16");
  assert_null(module_open("unmarked.nsm", NULL, &error));
  assert_error_says(&error, "unmarked.nsm is encoded as UTF-16");
  assert_null(module_open("absent.nsm", NULL, &error));
  assert_error_says(&error, "cannot read absent.nsm: No such file");
  assert_null(module_open(".", NULL, &error));
  assert_error_says(&error, "cannot read .: Is a directory");
}

static void deep_nesting_is_refused(void **state G_GNUC_UNUSED) {
  const char *const repeated[] = {"(", "-", "1 + ", "[", "fn() => "};
  for (size_t i = 0; i < G_N_ELEMENTS(repeated); i++) {
    g_autoptr(GString) text = g_string_new("const a = ");
    for (int level = 0; level < 20000; level++)
      g_string_append(text, repeated[i]);
    assert_rejected(g_string_append(text, "1")->str, NULL, "nested too deeply");
  }
}

// Whatever is missing from a file, the answer is a graph or a diagnostic.
static void damaged_programs_are_diagnosed(void **state G_GNUC_UNUSED) {
  const char *whole =
      "block B(n = 2) { forward(x: [..., c]) { param w: [n, c] = normal()\n"
      "if n > 1 { return einsum(\"... c, n c -> ... n\", x, w)[:, ::-1] } else { return x } } }\n"
      "model net = B()\nforward(x: [2, 3]) = {y = [net(x) for _ in range(2)][1]}\n";
  int failures = 0;
  for (size_t gap = 0; whole[gap]; gap++) {
    g_autofree char *text = g_strdup_printf("%.*s%s", (int)gap, whole, whole + gap + 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = open_source(text, NULL, &error);
    g_autoptr(Graph) graph = module ? build_graphs(module, &error) : NULL;
    assert_true(graph ? !error : g_str_has_prefix(error->message, "main.nsm:"));
    failures += !graph;
  }
  assert_in_range(failures, strlen(whole) / 2, strlen(whole) - 1);
}

// ---- Imports

static void imports_are_found_beside_the_importer(void **state G_GNUC_UNUSED) {
  write_source("d\xC3\xA9j\xC3\xA0/parts.nsm", "import base\nconst a = b + 1", -1);
  write_source("d\xC3\xA9j\xC3\xA0/base.nsm", "const b = 10", -1);
  write_source("base.nsm", "const b = 100", -1);
  assert_gives("import \"d\xC3\xA9j\xC3\xA0/parts.nsm\", base\nforward() = a + parts.a + b", NULL, 122);
}

static void a_sibling_hides_the_library_from_users_only(void **state G_GNUC_UNUSED) {
  write_source("nn.nsm", "const mine = 4", -1);
  assert_gives("import nn, unet\nmodel net = Stem(3)\nforward() = mine + count(net(zeros([1, 8, 1])))", NULL,
               28);
  assert_rejected("import nn\nconst a = Linear", NULL, "the file nn.nsm hides that module");
  write_source("pod.nsm", "import pod, fno", -1);
  write_source("fno.nsm", "import pod, fno", -1);
  assert_rejected("import pod", NULL, "fno.nsm imports pod.nsm, which hides the library's pod");
}

static void a_file_may_be_named_after_its_import(void **state G_GNUC_UNUSED) {
  write_source("losses.nsm", "import losses\nforward() = mse(ones([2]), zeros([2]))", -1);
  GError *error = NULL;
  g_autoptr(Module) module = module_open("losses.nsm", NULL, &error);
  assert_no_error(error);
  assert_close("the loss", forward_value(module), 1);
}

static void clashes_and_cycles_are_errors(void **state G_GNUC_UNUSED) {
  write_source("a.nsm", "const x = 1\nfn a() = 5", -1);
  write_source("b.nsm", "const x = 2", -1);
  assert_gives("import a, b, a\nforward() = a.x + 10 * b.x + a()", NULL, 26);
  assert_rejected("import a, b\nconst y = x", NULL, "'x' is ambiguous: write a.x or b.x");
  write_source("b.nsm", "import a, main", -1);
  assert_rejected("import b", NULL,
                  "b.nsm:1:11: error: the imports form a cycle: main.nsm imports b.nsm imports main.nsm");
}

// ---- Constants

static void overrides_reach_what_depends_on_them(void **state G_GNUC_UNUSED) {
  const char *text = "const rate = 1\nconst twice = 2 * rate\nconst levels = [1, 2]\nconst on = true\n"
                     "const kind = \"a\"\nconst axes = \"n,t\"\nconst size = 1\nconst limit = 3\n"
                     "data runs = file(kind, [twice, levels, on, size, limit], axes = axes)";
  g_autoptr(Module) module = must_open(text, DEFINES("rate=7", "rate=2.5e-1", "levels=4", "on=false",
                                                     "kind=a b.h5", "axes=t,x", "size=3, 5", "limit=none"));
  const Request *data = module_data(module);
  assert_string_equal(data->function, "file");
  assert_string_equal(data->place, "main.nsm:9:13");
  assert_json(data->positional, "[\"a b.h5\",[0.5,[4],false,[3,5],null]]");
  assert_json(data->named, "{\"axes\":\"t,x\"}");
  assert_rejected(text, DEFINES("rat=1"), "main.nsm has no constant 'rat'; did you mean 'rate'?");
  assert_rejected(text, DEFINES("runs=1"), "its constants are rate, twice, levels");
  assert_rejected(text, DEFINES("rate"), "expected name=value");
}

static void a_word_cannot_replace_a_number_or_a_bool(void **state G_GNUC_UNUSED) {
  const char *text = "const on = true\nconst rate = 1\nconst levels = [1]\nforward() = 2 if on else 3";
  g_autoptr(Module) module = must_open(text, DEFINES("on=False"));
  assert_close("the result", forward_value(module), 3);
  assert_rejected(text, DEFINES("on=no"), "-D on=no: the string \"no\" cannot replace");
  assert_rejected(text, DEFINES("rate=1e-3x"), "cannot replace the number 1");
  assert_rejected(text, DEFINES("levels=1,2;4"), "cannot replace the list [1]");
}

static void a_saved_module_needs_no_files(void **state G_GNUC_UNUSED) {
  write_source("part.nsm", "import losses\nconst b = 10", -1);
  g_autoptr(Module) module =
      must_open("import part\nconst a = 1\nconst f = relu\nforward() = f(a + b)", DEFINES("a=0.1"));
  json_t *saved = module_save(module);
  g_autofree char *text = json_dumps(saved, 0);
  json_decref(saved);
  assert_int_equal(g_remove("main.nsm") || g_remove("part.nsm"), 0);

  // The library that was saved is the one that runs.
  g_autoptr(GString) edited = g_string_new(text);
  assert_int_equal(g_string_replace(edited, "fn relu(x) = max(x, 0)", "fn relu(x) = -x", 0), 1);
  saved = json_loads(edited->str, 0, NULL);
  GError *error = NULL;
  g_autoptr(Module) restored = module_restore(saved, &error);
  assert_no_error(error);
  json_t *again = module_save(restored);
  assert_true(json_equal(saved, again));
  json_decref(again);

  json_array_remove(json_object_get(saved, "files"), 3);
  assert_null(module_restore(saved, &error));
  assert_error_says(&error, "damaged");
  json_decref(saved);
  assert_close("the result", forward_value(restored), -10.1);
}

// ---- Graphs

static const double *initial_value(const char *text, const char *name, Arena *arena) {
  g_autoptr(Module) module = must_open(text, NULL);
  g_autoptr(Graph) graph = must_build(module);
  assert_null(graph_variable(graph, CLOCK_STEP));
  return interpret(graph, graph_variable(graph, name)->initial,
                   ARENA_NEW(arena, const double *, graph->variables.count), arena);
}

static void initial_values_depend_on_the_path_alone(void **state G_GNUC_UNUSED) {
  g_autoptr(Arena) arena = arena_create();
  const char *models = "import nn\nmodel a = Linear(4)\nmodel b = Linear(4)\nforward(x: [4]) = ";
  const char *both = arena_printf(arena, "%s b(a(x))", models), *one = arena_printf(arena, "%s b(x)", models);
  const double *b = initial_value(both, "param.b.weight", arena);
  assert_memory_equal(b, initial_value(one, "param.b.weight", arena), 16 * sizeof *b);
  assert_true(*b != *initial_value(both, "param.a.weight", arena));
  assert_true(*b != *initial_value(both, "param.b.bias", arena));
  assert_close("a number as the initialiser",
               *initial_value("import nn\nmodel a = Linear(1, init = 0)\nforward(x: [4]) = a(x)",
                              "param.weight", arena),
               0);
}

static void an_entry_takes_inputs_by_name(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module =
      must_open("import nn\nmodel net = [Linear(2), Linear(2)]\n"
                "forward(x, y: [n], k = 2) = {loss = k * sum(net[0](x)), other = net[1](y)}",
                NULL);
  EntryInput inputs[] = {{"y", SHAPE(5)}, {"spare", SHAPE(1)}, {"x", SHAPE(4, 3)}};
  GError *error = NULL;
  g_autoptr(Graph) graph = module_entry(module, NULL, inputs, 3, ENTRY_OUTPUTS_AND_GRADIENTS, &error);
  assert_no_error(error);
  g_autoptr(Arena) arena = arena_create();
  assert_true(shape_equal(graph_variable(graph, "grad.1.weight")->shape, SHAPE(2, 5)));
  assert_close("a used bias's gradient", *new_value(graph, "grad.0.bias", NULL, arena), 8);
  assert_close("an unused bias's gradient", *new_value(graph, "grad.1.bias", NULL, arena), 0);
  assert_non_null(graph_variable(graph, "output.other"));
  assert_null(module_entry(module, NULL, inputs, 2, ENTRY_OUTPUTS, &error));
  assert_error_says(&error, "no tensor 'input.x' was given");
  assert_null(module_prediction(module, NULL, 1, &error));
  assert_error_says(&error, "none of 'predict'");
}

static void a_stage_reports_its_settings(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module =
      must_open("import nn, optimizers\ndata runs = generate(\"noise\")\nmodel net = Linear(1)\n"
                "train first(batch = 1, steps = 1) {}\ntrain second(batch = 3, epochs = 7) {\n"
                "  sample u0, t, u from runs.pairs(2, horizon = none)\n"
                "  minimize mean(net(u0)) with sgd(1)\n}",
                NULL);
  assert_int_equal(module_stage_count(module), 2);
  GError *error = NULL;
  TrainingStage stage;
  g_autoptr(Graph) graph = module_training_step(module, small_facts(module), 1, &stage, &error);
  assert_no_error(error);
  assert_string_equal(stage.name, "second");
  assert_true(stage.batch == 3 && stage.steps == 0 && stage.epochs == 7);
  assert_true(stage.sampler.kind == SAMPLER_PAIRS && stage.sampler.every == 2 && !stage.sampler.anywhere);
  assert_true(shape_equal(graph_variable(graph, INPUT_TARGET)->shape, SHAPE(3, 16, 1)));
}

static void blocks_are_summarised(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module =
      must_open("import nn\nconst batch = 5\nmodel net = Mlp(8)\nforward(x: [batch, 3]) = net(x)", NULL);
  g_autoptr(Graph) graph = must_build(module);
  int count;
  const BlockSummary *blocks = module_blocks(module, &count);
  g_autoptr(GString) table = g_string_new(NULL);
  for (const BlockSummary *block = blocks; block < blocks + count; block++)
    g_string_append_printf(table, "%d %s(%s) %s -> %s: %d, %d, %d\n", block->depth, block->block, block->path,
                           block->input, block->output, (int)block->parameters, (int)block->flops,
                           (int)block->activation_bytes);
  assert_string_equal(table->str, "0 Mlp() [batch: 5, 3] -> [batch: 5, inputs: 3]: 59, 480, 280\n"
                                  "1 Linear(fc1) [batch: 5, inputs: 3] -> [batch: 5, 8]: 32, 240, 160\n"
                                  "1 Linear(fc2) [batch: 5, 8] -> [batch: 5, inputs: 3]: 27, 240, 60\n");
}

static void origins_skip_the_core(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module = must_open(
      "block B() {\n  forward(x) =\n    softmax(x)\n}\nmodel net = [B()]\nforward(x: [3]) = net[0](x)", NULL);
  g_autoptr(Graph) graph = must_build(module);
  Origin origin = graph_node(graph, graph_variable(graph, OUTPUT_PREDICTION)->next)->origin;
  assert_string_equal(origin.file, "main.nsm");
  assert_int_equal(origin.line, 3);
  assert_string_equal(origin.scope, "0");
}

static void origins_know_the_pass_the_function_and_the_caller(void **state G_GNUC_UNUSED) {
  g_autoptr(Graph) graph = forward_graph("import nn\nfn twice(x) = 2 * sinusoidal(x, 4)\n"
                                         "forward(x: [3]) = {y = sinusoidal(-x, 2),\n"
                                         "  slope = grad(twice(x), x), after = x + 1}",
                                         ENTRY_OUTPUTS);
  Origin y = graph_node(graph, graph_variable(graph, "output.y")->next)->origin;
  Origin slope = graph_node(graph, graph_variable(graph, "output.slope")->next)->origin;
  Origin after = graph_node(graph, graph_variable(graph, "output.after")->next)->origin;
  assert_true(y.pass == FORWARD_PASS && slope.pass == BACKWARD_PASS && after.pass == FORWARD_PASS);
  assert_string_equal(y.function, "sinusoidal");
  assert_string_equal(slope.function, "twice");
  assert_string_equal(slope.file, "models/nn.nsm");
  assert_string_equal(slope.caller_file, "main.nsm");
  assert_true(y.caller_line == 3 && slope.caller_line == 2);
  assert_true(!after.function && !after.caller_file);
}

static void the_syntax_tree_has_three_formats(void **state G_GNUC_UNUSED) {
  g_autoptr(Module) module = must_open("const a = -1", NULL);
  g_autoptr(GString) text = g_string_new(NULL), dot = g_string_new(NULL), json = g_string_new(NULL);
  assert_true(module_dump_syntax(module, FORMAT_TEXT, text, NULL));
  assert_string_equal(text->str, "file  @1:1\n  const a  @1:7\n    negate  @1:11\n      number 1  @1:12\n");
  assert_true(module_dump_syntax(module, FORMAT_DOT, dot, NULL));
  assert_non_null(strstr(dot->str, "n1 -> n2;\n  n2 [label=\"negate\"];"));
  assert_true(module_dump_syntax(module, FORMAT_JSON, json, NULL));
  json_t *tree = json_loads(json->str, 0, NULL);
  assert_string_equal(
      json_string_value(json_object_get(json_array_get(json_object_get(tree, "children"), 0), "text")), "a");
  json_decref(tree);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_SCRATCH(editors_make_no_difference),
      IN_SCRATCH(unreadable_files_are_explained),
      IN_SCRATCH(deep_nesting_is_refused),
      IN_SCRATCH(damaged_programs_are_diagnosed),
      IN_SCRATCH(imports_are_found_beside_the_importer),
      IN_SCRATCH(a_sibling_hides_the_library_from_users_only),
      IN_SCRATCH(a_file_may_be_named_after_its_import),
      IN_SCRATCH(clashes_and_cycles_are_errors),
      IN_SCRATCH(overrides_reach_what_depends_on_them),
      IN_SCRATCH(a_word_cannot_replace_a_number_or_a_bool),
      IN_SCRATCH(a_saved_module_needs_no_files),
      IN_SCRATCH(initial_values_depend_on_the_path_alone),
      IN_SCRATCH(an_entry_takes_inputs_by_name),
      IN_SCRATCH(a_stage_reports_its_settings),
      IN_SCRATCH(blocks_are_summarised),
      IN_SCRATCH(origins_skip_the_core),
      IN_SCRATCH(origins_know_the_pass_the_function_and_the_caller),
      IN_SCRATCH(the_syntax_tree_has_three_formats),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
