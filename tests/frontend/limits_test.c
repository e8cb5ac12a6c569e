// Each limit of docs/safety.md refuses a program that is beyond it. Those of lists, strings, ranges and
// recursion are in cases/value_errors.nsm, with their carets.
#include "tests/support/modules.h"

#include "compiler/ir/limits.h"
#include "ops/ops.h"
#include "runtime/files/json.h"

#include <sys/stat.h>
#include <unistd.h>

// The program is `before`, `repeated` so many times with each '$' as the count so far, and `after`.
typedef struct {
  const char *refusal, *before, *repeated;
  int times;
  const char *after;
} Excess;

static const Excess EXCESSES[] = {
    {"is larger than 4 MiB", "#", "........", 1 << 19, ""},
    {"a name may have at most 255", "const ", "n", 256, " = 1"},
    {"nested too deeply", "const a = 1", " + 1", 400, ""},
    {"nested too deeply", "const a = ", "(", 20000, ""},
    {"at most 1000 imports", "", "import nn\n", 1001, ""},
    {"at most 1000 names", "fn f() {", " a$ = 1;", 1001, "}"},
    {"at most 1000 names", "fn f(", "a$, ", 1001, ") = 1"},
    {"at most 1000 named values", "const r = {", "a$ = 1, ", 1001, "}"},
    {"at most 100 stages", "", "train(batch = 1, steps = 1) {}\n", 101, ""},
    {"at most 10 axes", "forward() = broadcast(1, [", "1, ", 11, "])"},
    {"instances are nested too deeply", "block B() { ", "n", 200,
     " = B() }\nmodel m = B()\nforward() = m(1)"},
    // Little text and few steps, but gigabytes as JSON.
    {"more than 10000000 steps", "const s = \"", "x", 60000, "\"\nconst a = [s for _ in range(1e5)]"},
    // Few steps, but each searches through many names.
    {"more than 10000000 steps", "forward() {", " a$ = 1;", 900, "for _ in range(1e5) { b = a899 } }"},
};

static const struct {
  const char *refusal, *text;
} PROGRAMS[] = {
    {"the limit is 2147483647 elements", "forward(x: [2147483647, 2147483647, 2147483647, 4]) = x"},
    {"the limit is 2147483647 elements", "forward(x: [65536, 1], y: [32768]) = x * y"},
    {"the limit is 2147483647 elements", "forward(x: [2147483647]) = concat([x, x], 0)"},
    {"beyond the limit of 2147483647", "forward() = iota(2 ^ 63)"},
    {"more than 1e+17 floating-point",
     "forward(x: [46340, 46340]) { for _ in range(600) { x = matmul(x, x) }; "
     "return x }"},
    {"iterate at most 1000 times", "forward(x: [1]) { for _ in range(1001) { x = iterate(1, x, sin) } }"},
    {"iterate can run at most 16777216 times", "forward(x: [1]) = iterate(2 ^ 24 + 1, x, sin)"},
    {"steps must be at most 16777216", "data d = generate(\"noise\")\ntrain(batch = 1, steps = 2 ^ 25) {}"},
    {"more than 500000 operations", "forward(x: [1]) { for _ in range(6e5) { x = -x } }"},
    {"more than 500000 operations",
     "forward(y: [1]) { x = y; for _ in range(99) { x = grad(sin(x) * x, y) } }"},
    // One gradient again and again, which adds no node.
    {"more than 10000000 steps", "forward(x: [1]) { y = x; for _ in range(1e3) { y = -y }; "
                                 "for _ in range(1e4) { g = grad(y, x) } }"},
    {"more than 10000000 steps", "const a = range(1e3)\nconst b = [len([\"{a}\"]) for _ in range(1e4)]"},
    {"more than 10000000 steps", "forward(x: [1]) { for _ in range(2e5) { x = rearrange(x, \"a -> a\") } }"},
};

static void assert_refuses(const char *text, const char *refusal) {
  GError *error = NULL;
  g_autoptr(Module) module = open_source(text, NULL, &error);
  g_autoptr(Graph) graph = module ? build_graphs(module, &error) : NULL;
  assert_error_says(&error, refusal);
}

static void each_excess_is_refused(G_GNUC_UNUSED void **state) {
  for (size_t i = 0; i < G_N_ELEMENTS(PROGRAMS); i++)
    assert_refuses(PROGRAMS[i].text, PROGRAMS[i].refusal);
  for (const Excess *excess = EXCESSES; excess < EXCESSES + G_N_ELEMENTS(EXCESSES); excess++) {
    g_autoptr(GString) text = g_string_new(excess->before);
    g_auto(GStrv) halves = g_strsplit(excess->repeated, "$", 2);
    for (int i = 0; i < excess->times; i++) {
      g_string_append(text, halves[0]);
      if (halves[1])
        g_string_append_printf(text, "%d%s", i, halves[1]);
    }
    assert_refuses(g_string_append(text, excess->after)->str, excess->refusal);
  }
}

// A refusal takes its time chiefly from the pages that the graph has filled by then.
static void a_growing_graph_copies_no_node(G_GNUC_UNUSED void **state) {
  g_autoptr(Graph) graph = graph_create();
  const Node *first = graph_node(graph, op_constant(graph, 0));
  for (int i = 1; i < 100; i++)
    assert_int_equal(graph_node(graph, op_constant(graph, i))->id, i);
  assert_ptr_equal(graph_node(graph, 0), first);
}

static void files_are_counted_and_weighed_together(G_GNUC_UNUSED void **state) {
  for (int i = 0; i < MAX_FILES; i++) {
    g_autofree char *name = g_strdup_printf("part%d.nsm", i), *text = g_strdup_printf("import part%d", i + 1);
    assert_true(g_file_set_contents_full(name, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  }
  assert_refuses("import part0", "at most 1000 files");
  g_autofree char *half = g_strnfill(MAX_SOURCE_BYTES / 2, '#');
  write_source("a.nsm", half, -1);
  write_source("b.nsm", half, -1);
  assert_refuses("import a, b", "at most 4 MiB together");
}

static void only_sources_can_be_imported(G_GNUC_UNUSED void **state) {
  write_source("private", "const key = 1", -1);
  assert_int_equal(symlink("private", "link.nsm"), 0);
  assert_int_equal(mkfifo("pipe.nsm", 0600), 0);
  assert_refuses("import \"private\"", "only a regular file whose name ends in .nsm");
  assert_refuses("import link", "only a regular file whose name ends in .nsm");
  assert_refuses("import pipe", "only a regular file whose name ends in .nsm");
}

// The file is there, and would serve.
static void a_stored_module_reads_no_file(G_GNUC_UNUSED void **state) {
  write_source("beside.nsm", "const key = 1", -1);
  g_autoptr(Module) module = open_source("import \"beside.nsm\"\nforward() = key", NULL, NULL);
  g_autoptr(JsonValue) saved = module_save(module);
  json_t *files = json_object_get(saved, "files");
  json_array_remove(files, 2);
  GError *error = NULL;
  assert_null(module_restore(saved, &error));
  assert_error_says(&error, "the saved source of the model is damaged");
  json_object_clear(json_object_get(json_array_get(files, 1), "imports"));
  assert_null(module_restore(saved, &error));
  assert_error_says(&error, "the saved source of the model is damaged");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_excess_is_refused), cmocka_unit_test(a_growing_graph_copies_no_node),
      cmocka_unit_test(files_are_counted_and_weighed_together),
      cmocka_unit_test(only_sources_can_be_imported), cmocka_unit_test(a_stored_module_reads_no_file)};
  return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
