// Runs the lexer, the layout pass and the parser, and words syntax errors.
#include "grammar/parse.h"

#include "grammar/tokens.h"

#include <string.h>

int nsm_lex(Syntax **value, Location *location, Parser *parser) {
  const Token *token = &parser->tokens.items[parser->next++];
  *location = token->location;
  *value = NULL;
  if (token->text) {
    SyntaxKind kind = token->kind == TOKEN_TEXT ? SYNTAX_TEXT : SYNTAX_NAME;
    *value = syntax_create(parser->arena, token->kind == TOKEN_NUMBER ? SYNTAX_NUMBER : kind, *location);
    (*value)->text = token->text;
    (*value)->number = token->kind == TOKEN_NUMBER ? g_ascii_strtod(token->text, NULL) : 0;
  }
  return token->kind;
}

// A whole construct says more than the list of the tokens that can begin it.
static const struct {
  const char *telltale, *description;
} CONSTRUCTS[] = {
    {"'const'", "a declaration (import, const, fn, block, data, model, train or an entry point)"},
    {"'return'", "a statement or '}'"},
    {"a number", "an expression"},
};

// These can follow any operand, so they are never what is missing after one.
static const char *const CONTINUATIONS[] = {
    "'+'",  "'-'",  "'*'", "'/'",  "'//'", "'%'",  "'^'",
    "'<'",  "'<='", "'>'", "'>='", "'=='", "'!='", "'and'",
    "'or'", "'if'", "'('", "'['",  "'.'",  "';'",  "the end of the file",
    NULL,
};

static const char *describe_expected(Arena *arena, const char *const *expected) {
  for (size_t i = 0; i < G_N_ELEMENTS(CONSTRUCTS); i++)
    if (g_strv_contains(expected, CONSTRUCTS[i].telltale))
      return CONSTRUCTS[i].description;
  bool after_operand = g_strv_contains(expected, "'.'");
  VECTOR(const char *) shown = {0};
  for (; *expected; expected++)
    if (!after_operand || !g_strv_contains(CONTINUATIONS, *expected))
      VECTOR_PUSH(arena, shown, *expected);
  const char *text = shown.count ? shown.items[0] : "a call";
  for (int i = 1; i < shown.count; i++)
    text = arena_printf(arena, "%s%s%s", text, i + 1 < shown.count ? ", " : " or ", shown.items[i]);
  return text;
}

static const char *describe_token(Arena *arena, const Token *token) {
  if (token->kind == TOKEN_END)
    return "the end of the file";
  if (token->kind == TOKEN_NEWLINE)
    return "the end of the line";
  if (token->kind == TOKEN_STRING_OPEN)
    return "a string";
  Location at = token->location;
  return arena_printf(arena, "'%.*s'", at.length, at.source->text + at.offset);
}

// A bracket that was never closed makes the parser stumble lines later. A body's brace is always open.
static bool blames_bracket(const Token *token) {
  return token->bracket && token->bracket->location.line < token->location.line &&
         (token->bracket->kind != '{' || token->kind == TOKEN_END || token->kind == TOKEN_BLOCK ||
          token->kind == TOKEN_MODEL || token->kind == TOKEN_DATA || token->kind == TOKEN_CONST);
}

static bool is_comparison(int kind) {
  return kind == '<' || kind == '>' || kind == TOKEN_LESS_EQUAL || kind == TOKEN_GREATER_EQUAL ||
         kind == TOKEN_EQUAL || kind == TOKEN_NOT_EQUAL;
}

static const char *describe_mistake(Arena *arena, const Token *token, const char *const *expected) {
  // Only a statement that is not yet a call can go on with '.' but not with an operator.
  bool in_expression = g_strv_contains(expected, "'+'"),
       in_statement = !in_expression && g_strv_contains(expected, "'.'");
  if (in_expression && is_comparison(token->kind))
    return "comparisons do not chain: join them with 'and'";
  if (in_statement && token->kind == '=')
    return "only a name can be assigned: lists, records and tensors never change";
  return arena_printf(arena, "expected %s, but found %s", describe_expected(arena, expected),
                      describe_token(arena, token));
}

void report_unexpected_token(const Parser *parser, const char *const *expected) {
  const Token *token = &parser->tokens.items[parser->next - 1];
  g_autoptr(GString) text = g_string_new(NULL);
  diagnostic_print(text, token->location, "error", describe_mistake(parser->arena, token, expected));
  if (blames_bracket(token)) {
    g_string_append_c(text, '\n');
    diagnostic_print(text, token->bracket->location, "note", "this bracket is still open");
  }
  g_set_error_literal(parser->error, NSM_ERROR, NSM_ERROR_SOURCE, text->str);
}

static const Syntax *tallest_child(const Syntax *node) {
  for (int i = 0; i < node->children.count; i++)
    if (syntax_child(node, i) && syntax_child(node, i)->height == node->height - 1)
      return syntax_child(node, i);
  return node;
}

static bool check_names(Tokens tokens, GError **error) {
  for (int i = 0; i < tokens.count; i++)
    if (tokens.items[i].kind == TOKEN_NAME && tokens.items[i].location.length > MAX_NAME_BYTES)
      return diagnose(error, tokens.items[i].location, "a name may have at most %d characters",
                      MAX_NAME_BYTES);
  return true;
}

const Syntax *parse_source(Arena *arena, const Source *source, GError **error) {
  Parser parser = {.arena = arena, .error = error};
  if (!scan_tokens(arena, source, &parser.tokens, error) || !check_names(parser.tokens, error))
    return NULL;
  lay_out_tokens(arena, &parser.tokens);
  if (nsm_parse(&parser) != 0)
    return NULL;
  if (parser.tree->height <= MAX_SYNTAX_HEIGHT)
    return parser.tree;
  diagnose(error, tallest_child(parser.tree)->location, "this is nested too deeply");
  return NULL;
}
