// Runs the programs in tests/frontend/cases/, and the ```nsm blocks of the README and of the pages in docs/.
// A block that is no whole file opens with "```nsm fragment" instead. In a file of cases, a line
// "# ---- title" begins each program, and comments say what it must do:
//
//   #     ^ TEXT     fail at this column of the line above ("#<" for column 1), with a message that begins so
//   #> TEXT          fail, with this anywhere in the report
//   #= [2] 0 1       give this shape and these values
//   #: NAME NAME     have exactly these parameters and state
//
// A program that expects no failure must compile, so `require` serves as its assertion.
#include "tests/support/modules.h"

#include <glib/gstdio.h>
#include <glob.h>
#include <string.h>

static void check_caret(const char *line, int number, const GError *error) {
  const char *caret = line + 1 + strspn(line + 1, " ");
  if (*caret != '^' && *caret != '<')
    return;
  int column = *caret == '<' ? 1 : (int)(caret - line) + 1;
  g_autofree char *expected = g_strdup_printf("main.nsm:%d:%d: error: %s", number - 1, column, caret + 2);
  if (!error || !g_str_has_prefix(error->message, expected))
    fail_msg("expected\n%s\nbut got\n%s", expected, error ? error->message : "no error");
}

static void check_values(const char *expected, const Graph *graph) {
  g_autoptr(Arena) arena = arena_create();
  const double *values = new_value(graph, OUTPUT_PREDICTION, NULL, arena);
  Shape shape = graph_variable(graph, OUTPUT_PREDICTION)->shape;
  g_autoptr(GString) actual = g_string_new(NULL);
  shape_print(actual, shape);
  for (int64_t i = 0; i < shape_count(shape); i++)
    g_string_append_printf(actual, " %g", values[i] + 0.0);
  assert_string_equal(actual->str, expected);
}

static void check_variables(const char *expected, const Graph *graph) {
  g_autoptr(GString) actual = g_string_new(NULL);
  for (int i = 0; i < graph->variables.count; i++) {
    const char *name = graph->variables.items[i].name;
    if (g_str_has_prefix(name, "param.") || g_str_has_prefix(name, "state."))
      g_string_append_printf(actual, " %s", name);
  }
  assert_string_equal(actual->str, expected);
}

static void run_case(void **state) {
  const char *text = *state;
  g_autoptr(GError) error = NULL;
  g_autoptr(Module) module = open_source(text, NULL, &error);
  g_autoptr(Graph) graph = module ? build_graphs(module, &error) : NULL;
  if (!g_regex_match_simple("^#( *\\^|<|>)", text, G_REGEX_MULTILINE, 0))
    assert_no_error(error);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (int i = 0; lines[i]; i++) {
    const char *line = lines[i];
    if (*line == '#')
      check_caret(line, i + 1, error);
    if (g_str_has_prefix(line, "#> ") && !(error && strstr(error->message, line + 3)))
      fail_msg("expected \"%s\" in\n%s", line + 3, error ? error->message : "no error");
    if (graph && g_str_has_prefix(line, "#= "))
      check_values(line + 3, graph);
    if (graph && g_str_has_prefix(line, "#:"))
      check_variables(line + 2, graph);
  }
}

typedef VECTOR(struct CMUnitTest) Cases;

// Adds a case for each match of the pattern, whose first group is the program.
static void collect_file(Cases *cases, Arena *arena, const char *path, const char *pattern) {
  g_autofree char *text = NULL;
  g_autofree char *name = g_path_get_basename(path);
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    g_error("cannot read %s", path);
  for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
    g_autofree char *program = g_match_info_fetch(match, 1);
    VECTOR_PUSH(arena, *cases,
                (struct CMUnitTest){
                    .name = arena_printf(arena, "%s: %.*s", name, (int)strcspn(program, "\n"), program),
                    .test_func = run_case,
                    .initial_state = arena_printf(arena, "%s", program)});
  }
}

static void collect(Cases *cases, Arena *arena, const char *files, const char *pattern, bool from_each) {
  glob_t found;
  int at_first = cases->count;
  glob(files, GLOB_BRACE, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    int before = cases->count;
    collect_file(cases, arena, found.gl_pathv[i], pattern);
    if (from_each && cases->count == before)
      g_error("%s holds no programs", found.gl_pathv[i]);
  }
  if (cases->count == at_first)
    g_error("%s holds no programs", files);
  globfree(&found);
}

int main(void) {
  g_autoptr(Arena) arena = arena_create();
  Cases cases = {0};
  collect(&cases, arena, NSM_SOURCE_DIR "/tests/frontend/cases/*", "^(# ---- .*?)(?=^# ---- |\\z)", true);
  collect(&cases, arena, NSM_SOURCE_DIR "/{README,docs/*,docs/*/*}.md", "^```nsm\n(.*?)^```", false);
  // A group's own set-up would replace each case's state.
  void *scratch = NULL;
  if (enter_scratch_folder(&scratch) != 0)
    return 1;
  int failures = _cmocka_run_group_tests("cases", cases.items, cases.count, NULL, NULL);
  return leave_scratch_folder(&scratch) || failures;
}
