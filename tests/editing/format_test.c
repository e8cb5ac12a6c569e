// The formatter's rules, and every program in the repository: each is formatted already, and comes back to
// that form from any spacing.
#include "grammar/format.h"
#include "grammar/parse.h"
#include "grammar/tokens.h"
#include "tests/support/test.h"

#include <glob.h>
#include <string.h>

enum { SPACINGS = 3 };

static char *formatted(const char *text, GError **error) {
  g_autoptr(GString) saved = g_string_new(text);
  GString *result = format_file("main.nsm", saved, error);
  return result ? g_string_free(result, false) : NULL;
}

static void assert_formats_as(const char *text, const char *expected) {
  g_autoptr(GError) error = NULL;
  g_autofree char *once = formatted(text, &error);
  assert_no_error(error);
  assert_string_equal(once, expected);
  g_autofree char *twice = formatted(once, &error);
  assert_no_error(error);
  assert_string_equal(twice, expected);
}

static void rules(void **state G_GNUC_UNUSED) {
  static const char *const CASES[][2] = {
      {"", ""},
      {" \n\n\t", ""},
      {"#", "#\n"},
      {"import a,b ;const c=-1- -2*(3^ - x)", "import a, b; const c = -1 - -2 * (3 ^ -x)\n"},
      {"fn f ( x:[ ... s,_ ],* ,y=1, )=x [ ... , 1 : ,: : - 1 ] . a",
       "fn f(x: [...s, _], *, y = 1,) = x[..., 1:, ::-1].a\n"},
      {"const a = 1  .b", "const a = 1 .b\n"},
      {"const a=not(b)if[c]else fn (x)=>{ d=x }", "const a = not (b) if [c] else fn(x) => {d = x}\n"},
      {"const a =  \"#  {1+ f( \"}} \" )}  \"", "const a = \"#  {1+ f( \"}} \" )}  \"\n"},
      {"train (batch=1){state s like(w);minimize(a)with-b}",
       "train(batch = 1) { state s like (w); minimize (a) with -b }\n"},
      {"fn f(with) { data = with (1) - state [0] }", "fn f(with) { data = with(1) - state[0] }\n"},
      {"block B( ){ }", "block B() {}\n"},
      {"\n\nfn f() {\n\n\tif a {\n\t\tb()\n\n\n\n\t\tc()\n\n\t}\n\telse\n\t{\nd()}\n}\n\n\n",
       "fn f() {\n  if a {\n    b()\n\n    c()\n  }\n  else\n  {\n    d() }\n}\n"},
      {"fn f(a,\nb) {\nreturn a +\ng(\"ν\", [1,\n2], c =\n3)\n}",
       "fn f(a,\n     b) {\n  return a +\n    g(\"ν\", [1,\n            2], c =\n        3)\n}\n"},
      {"const a = b if c\nelse d\nconst e =\nf +\ng",
       "const a = b if c\n          else d\nconst e =\n  f +\n  g\n"},
      {"const r = { # fields\na = 1,\n        b = [\n2\n],\n    }",
       "const r = {  # fields\n  a = 1,\n  b = [\n    2\n  ],\n}\n"},
      {"const a = 1 # one \nconst ab = \"∞\"# two\nconst long_name = 3\nconst c = 4     #three",
       "const a = 1     # one\nconst ab = \"∞\"  # two\nconst long_name = 3\nconst c = 4  #three\n"},
      {"fn f() {\n# Prose.\n  g(1)\n#   ^ here\n#  h()\n      # Last.\n}\n  # End.",
       "fn f() {\n  # Prose.\n  g(1)\n#   ^ here\n#  h()\n  # Last.\n}\n# End.\n"},
      {BYTE_ORDER_MARK "const a=1 # b\r\n\r\nconst c=2\n",
       BYTE_ORDER_MARK "const a = 1  # b\r\n\r\nconst c = 2\r\n"},
      {"const a=1\rconst c=2", "const a = 1\nconst c = 2\n"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
    assert_formats_as(CASES[i][0], CASES[i][1]);
}

static void refusals(void **state G_GNUC_UNUSED) {
  g_autoptr(GError) error = NULL;
  assert_null(formatted("const a = 1\n# caf\xE9\n", &error));
  assert_error_says(&error, "line 2 of main.nsm is not UTF-8");
  assert_null(formatted("\xFF\xFE#", &error));
  assert_error_says(&error, "UTF-16");
  assert_null(formatted("const a = (1 + )", &error));
  assert_error_says(&error, "main.nsm:1:16: error: expected an expression");
}

static const Syntax *parsed(Arena *arena, const char *text) {
  return parse_source(arena, source_create(arena, "main.nsm", text, strlen(text), NULL), NULL);
}

static void trees_differ_in_more_than_spacing(void **state G_GNUC_UNUSED) {
  g_autoptr(Arena) arena = arena_create();
  const Syntax *tree = parsed(arena, "const a = b[1:] - c");
  assert_true(syntax_equal(tree, parsed(arena, "\nconst a=(b [1 :])-c")));
  const char *others[] = {"const a = b[:1] - c", "const a = b[2:] - c", "const a = b[1:] + c",
                          "const a = b[1:, 1] - c", "const a"};
  for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
    assert_false(syntax_equal(tree, parsed(arena, others[i])));
}

// ---- The repository's programs

static void append_blanks(GString *out, GRand *random, int fewest) {
  for (int count = g_rand_int_range(random, fewest, 4); count > 0; count--)
    g_string_append_c(out, g_rand_int_range(random, 0, 4) ? ' ' : '\t');
}

static bool is_in_word(char character) {
  return g_ascii_isalnum(character) || character == '_';
}

// The same tokens and comments among other blanks. With `breaks`, lines also break anew inside ( ) and [ ].
static char *respaced(Arena *arena, const char *text, guint32 seed, bool breaks) {
  g_autoptr(GRand) random = g_rand_new_with_seed(seed);
  Tokens tokens = {0};
  assert_true(scan_tokens(arena, source_create(arena, "main.nsm", text, strlen(text), NULL), &tokens, NULL));
  GString *out = g_string_new(NULL);
  const char *gap = text;
  for (int i = 0, strings = 0, brackets = 0; i < tokens.count; i++) {
    int kind = tokens.items[i].kind;
    const char *start = text + tokens.items[i].location.offset, *comment = memchr(gap, '#', start - gap);
    bool between_words = i > 0 && is_in_word(gap[-1]) && is_in_word(*start);
    if (comment) {
      if (comment > gap)
        append_blanks(out, random, 1);
      g_string_append_len(out, comment, start - comment);
    }
    if (!strings)
      append_blanks(out, random, between_words);
    else
      g_string_append_len(out, gap, start - gap);
    if (breaks && brackets && !strings && g_rand_int_range(random, 0, 6) == 0)
      g_string_append(out, g_rand_boolean(random) ? "\n" : " # more\n\n");
    gap = start + tokens.items[i].location.length;
    g_string_append_len(out, start, gap - start);
    strings += (kind == TOKEN_STRING_OPEN) - (kind == TOKEN_STRING_CLOSE);
    brackets += (kind == '(' || kind == '[') - (kind == ')' || kind == ']');
  }
  return g_string_free(out, false);
}

static char *without_blanks(const char *text) {
  g_auto(GStrv) words = g_strsplit_set(text, " \t\n", -1);
  return g_strjoinv("", words);
}

static void check_program(const char *path, const char *text) {
  g_autoptr(Arena) arena = arena_create();
  g_autofree char *standard = formatted(text, NULL);
  if (g_strcmp0(standard, text) != 0)
    fail_msg("run `nsmc fmt` on %s, to get\n%s", path, standard);
  for (guint32 seed = 0; seed < SPACINGS; seed++) {
    g_autofree char *spaced = respaced(arena, text, seed, false), *broken = respaced(arena, text, seed, true);
    assert_formats_as(spaced, text);
    g_autofree char *mended = formatted(broken, NULL);
    assert_non_null(mended);
    assert_formats_as(mended, mended);
    assert_true(syntax_equal(parsed(arena, mended), parsed(arena, text)));
    g_autofree char *before = without_blanks(broken), *after = without_blanks(mended);
    assert_string_equal(before, after);
  }
}

// A file of cases holds many programs. One that does not parse is there for its error, which cases_test
// checks, and the formatter must refuse it.
static void check_cases(const char *path, const char *text) {
  g_autoptr(Arena) arena = arena_create();
  g_auto(GStrv) cases = g_regex_split_simple("\n\n(?=# ---- )", text, 0, 0);
  for (char **each = cases; *each; each++) {
    const char *program = each[1] ? arena_printf(arena, "%s\n", *each) : *each;
    if (parsed(arena, program))
      check_program(path, program);
    else
      assert_null(formatted(program, NULL));
  }
}

static void repository(void **state G_GNUC_UNUSED) {
  glob_t found;
  glob(NSM_SOURCE_DIR "/{docs,examples,models,runtime,tests,tools}/{,*/,*/*/,*/*/*/}*.nsm", GLOB_BRACE, NULL,
       &found);
  assert_int_equal(glob(NSM_SOURCE_DIR "/tests/frontend/cases/syntax_errors.txt", GLOB_APPEND, NULL, &found),
                   0);
  assert_true(found.gl_pathc > 50);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *path = found.gl_pathv[i];
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    (strstr(path, "/tests/frontend/cases/") ? check_cases : check_program)(path, text);
  }
  globfree(&found);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(rules), cmocka_unit_test(refusals),
                                     cmocka_unit_test(trees_differ_in_more_than_spacing),
                                     cmocka_unit_test(repository)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
