// Settles the tokens whose meaning depends on their neighbours. Doing so here keeps words such as `data`,
// `block` and `state` free for use as names, and keeps newlines out of the grammar of expressions.
#include "grammar/tokens.h"

#include <string.h>

typedef struct {
  const char *word;
  int kind;
} Keyword;

// Keywords at the start of a statement and before a name.
static const Keyword INTRODUCERS[] = {
    {"import", TOKEN_IMPORT}, {"const", TOKEN_CONST},   {"block", TOKEN_BLOCK},
    {"data", TOKEN_DATA},     {"model", TOKEN_MODEL},   {"param", TOKEN_PARAM},
    {"state", TOKEN_STATE},   {"sample", TOKEN_SAMPLE}, {0},
};

// Keywords after an operand, where no name can stand.
static const Keyword CONNECTIVES[] = {
    {"like", TOKEN_LIKE}, {"from", TOKEN_FROM}, {"over", TOKEN_OVER}, {"with", TOKEN_WITH}, {0}};

typedef struct {
  const Token *bracket; // NULL at the top level of the file
  bool holds_statements;
} Level;

typedef struct {
  Arena *arena;
  VECTOR(Level) levels;
  Token *kept; // overwrites the tokens that have been read
  int kept_count;
  int body_end; // the position in `kept` of the latest brace that closed a body
} Layout;

static int keyword_kind(const Keyword *keywords, const Token *token) {
  for (; keywords->word; keywords++)
    if (strcmp(keywords->word, token->text) == 0)
      return keywords->kind;
  return TOKEN_NAME;
}

static int previous_kind(const Layout *layout) {
  return layout->kept_count ? layout->kept[layout->kept_count - 1].kind : TOKEN_NEWLINE;
}

static Level current_level(const Layout *layout) {
  return layout->levels.items[layout->levels.count - 1];
}

static const Token *skip_newlines(const Token *token) {
  while (token->kind == TOKEN_NEWLINE)
    token++;
  return token;
}

static bool newline_ends_statement(const Layout *layout, const Token *newline) {
  int previous = previous_kind(layout);
  if (!current_level(layout).holds_statements || !(ends_operand(previous) || previous == TOKEN_RETURN))
    return false;
  int next = skip_newlines(newline)->kind;
  return next != TOKEN_ELSE && next != '{';
}

// A record's brace stands where an operand may; a body's follows one, or the `else` after another body.
static bool brace_opens_body(const Layout *layout) {
  int previous = previous_kind(layout);
  return current_level(layout).holds_statements &&
         (ends_operand(previous) || (previous == TOKEN_ELSE && layout->body_end == layout->kept_count - 2));
}

// `name(...)` is a definition, not a call, if a body or `=` follows.
static bool begins_method(const Token *name) {
  const Token *token = name + 1;
  if (token->kind != '(')
    return false;
  int depth = 0;
  do {
    depth += is_opener(token->kind) - is_closer(token->kind);
  } while (token++->kind != TOKEN_END && depth > 0);
  return depth == 0 && (token->kind == '=' || skip_newlines(token)->kind == '{');
}

static int first_word_kind(const Layout *layout, const Token *word) {
  int next = word[1].kind;
  bool top_level = layout->levels.count == 1, assigned = next == '=' || next == ',' || next == TOKEN_UPDATE;
  if (top_level && strcmp(word->text, "train") == 0)
    return TOKEN_TRAIN;
  if (!assigned && strcmp(word->text, "minimize") == 0)
    return TOKEN_MINIMIZE;
  // The top level holds no assignments, so these words cannot be anything else there.
  int introducer = keyword_kind(INTRODUCERS, word);
  if (introducer != TOKEN_NAME && (top_level || next == TOKEN_NAME))
    return introducer;
  return begins_method(word) ? TOKEN_METHOD : TOKEN_NAME;
}

static int word_kind(const Layout *layout, const Token *word) {
  int previous = previous_kind(layout);
  if (!current_level(layout).holds_statements)
    return TOKEN_NAME;
  if (previous == TOKEN_NEWLINE || previous == ';' || previous == '{')
    return first_word_kind(layout, word);
  return ends_operand(previous) ? keyword_kind(CONNECTIVES, word) : TOKEN_NAME;
}

static void keep(Layout *layout, Token token) {
  token.bracket = current_level(layout).bracket;
  if (is_opener(token.kind)) {
    token.opens_body = token.kind == '{' && brace_opens_body(layout);
    Level level = {&layout->kept[layout->kept_count], token.opens_body};
    VECTOR_PUSH(layout->arena, layout->levels, level);
  } else if (is_closer(token.kind) && token.bracket) {
    if (current_level(layout).holds_statements)
      layout->body_end = layout->kept_count;
    layout->levels.count--;
  }
  layout->kept[layout->kept_count++] = token;
}

void lay_out_tokens(Arena *arena, Tokens *tokens) {
  Layout layout = {.arena = arena, .kept = tokens->items};
  VECTOR_PUSH(arena, layout.levels, (Level){.holds_statements = true});
  for (int i = 0; i < tokens->count; i++) {
    Token *token = &tokens->items[i];
    if (token->kind == TOKEN_NAME)
      token->kind = word_kind(&layout, token);
    if (token->kind != TOKEN_NEWLINE || newline_ends_statement(&layout, token))
      keep(&layout, *token);
    if (token->kind == TOKEN_NEWLINE)
      i += (int)(skip_newlines(token) - token) - 1;
  }
  tokens->count = layout.kept_count;
}
