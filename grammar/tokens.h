// What the three steps of parsing share. The lexer cuts the whole file into tokens, the layout pass settles
// those whose meaning depends on their neighbours, and the parser is left with a plain LALR(1) grammar.
#pragma once

#include "compiler/ir/diagnostic.h"
#include "grammar/parser.h"

typedef struct Token Token;
struct Token {
  int kind; // a character, or one of parser.y's tokens
  Location location;
  const char *text;     // of a name, a number or a piece of a string
  const Token *bracket; // the innermost one that is open here, or NULL; set by the layout pass
  bool opens_body;      // a brace that holds statements; likewise
};

static inline bool is_opener(int kind) {
  return kind == '(' || kind == '[' || kind == '{' || kind == TOKEN_SPLICE_OPEN;
}

static inline bool is_closer(int kind) {
  return kind == ')' || kind == ']' || kind == '}';
}

static inline bool ends_operand(int kind) {
  return is_closer(kind) || kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING_CLOSE ||
         kind == TOKEN_TRUE || kind == TOKEN_FALSE || kind == TOKEN_NONE;
}

// The last token is TOKEN_END.
typedef VECTOR(Token) Tokens;

struct Parser {
  Arena *arena;
  Tokens tokens;
  int next;
  const Syntax *tree;
  GError **error;
};

bool scan_tokens(Arena *arena, const Source *source, Tokens *tokens, GError **error);

// Drops the newlines that end no statement, and marks contextual keywords and the names of methods.
void lay_out_tokens(Arena *arena, Tokens *tokens);

// Gives the parser its next token.
int nsm_lex(Syntax **value, Location *location, Parser *parser);

// Reports the token that the parser has just read. `expected` holds the names that parser.y gives to the
// tokens which could have stood there, and ends with NULL.
void report_unexpected_token(const Parser *parser, const char *const *expected);
