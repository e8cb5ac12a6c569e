// The editors' grammars know exactly the language's keywords and builtins.
#include "compiler/frontend/elaborator.h"
#include "runtime/files/json.h"
#include "tests/support/test.h"

// Each match's first group, and a space.
static char *captures(const char *pattern, const char *text) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  GString *found = g_string_new(NULL);
  for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
    g_autofree char *group = g_match_info_fetch(match, 1);
    g_string_append_printf(found, "%s ", group);
  }
  return g_string_free(found, false);
}

static char *captures_in_file(const char *pattern, const char *relative) {
  g_autofree char *path = source_path(relative), *text = NULL;
  assert_true(g_file_get_contents(path, &text, NULL, NULL));
  return captures(pattern, text);
}

// The words in a list or in regular expressions: not `\b`, `\ze`, `a-z` and the like.
static GStrv words_in(const char *text) {
  g_autofree char *words = captures("\\\\(?:z.|.)|\\[[^]]*\\]|([a-z][a-z_]+)", text);
  return g_strsplit(words, " ", -1);
}

static void assert_same_words(const char *editor, const char *language) {
  g_auto(GStrv) known = words_in(editor);
  g_auto(GStrv) wanted = words_in(language);
  assert_true(g_strv_length(wanted) > 20);
  for (char **word = known; *word; word++)
    if (!g_strv_contains((const char **)wanted, *word))
      fail_msg("the language has no '%s'", *word);
  for (char **word = wanted; *word; word++)
    if (!g_strv_contains((const char **)known, *word))
      fail_msg("the editor lacks '%s'", *word);
}

static void assert_language_has(const char *keywords, const char *builtins) {
  g_autofree char *tokens = captures_in_file("\"'([a-z]+)'\"", "grammar/parser.y");
  assert_same_words(keywords, tokens);
  g_autoptr(GString) names = g_string_new(NULL);
  for (const Builtin *builtin = BUILTINS; builtin->name; builtin++)
    g_string_append_printf(names, "%s ", builtin->name);
  assert_same_words(builtins, names->str);
}

static void vim(void **state G_GNUC_UNUSED) {
  const char *file = "tools/editors/vim/syntax/nsm.vim";
  g_autofree char *keywords = captures_in_file("^syntax \\w+ nsm(?:Keyword|Declaration|Constant) (.*)", file);
  g_autofree char *builtins = captures_in_file("^syntax \\w+ nsmBuiltin (.*)", file);
  assert_language_has(keywords, builtins);
}

static json_t *load_from_extension(const char *name) {
  g_autofree char *folder = source_path("tools/editors/vscode"), *path = g_build_filename(folder, name, NULL);
  json_error_t error;
  json_t *value = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
  if (!value)
    fail_msg("%s:%d: %s", path, error.line, error.text);
  return value;
}

static void vs_code(void **state G_GNUC_UNUSED) {
  g_autoptr(JsonValue) package = load_from_extension("package.json");
  const char *configuration_name, *grammar_name, *builtins;
  assert_int_equal(json_unpack(package, "{s:{s:[{s:s}], s:[{s:s}]}}", "contributes", "languages",
                               "configuration", &configuration_name, "grammars", "path", &grammar_name),
                   0);
  json_decref(load_from_extension(configuration_name));
  g_autoptr(JsonValue) grammar = load_from_extension(grammar_name);
  json_t *rules;
  assert_int_equal(json_unpack(grammar, "{s:{s:{s:o}, s:{s:s}}}", "repository", "keywords", "patterns",
                               &rules, "builtins", "match", &builtins),
                   0);
  g_autoptr(GString) keywords = g_string_new(NULL);
  for (size_t i = 0; i < json_array_size(rules); i++)
    g_string_append_printf(keywords, "%s ",
                           json_string_value(json_object_get(json_array_get(rules, i), "match")));
  assert_language_has(keywords->str, builtins);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(vim), cmocka_unit_test(vs_code)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
