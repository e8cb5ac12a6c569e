/* The tokens of a .nsm file. Every newline is a token, and every contextual keyword a name: see layout.c. */

%top{
#include "grammar/tokens.h"

#include <math.h>

typedef struct {
  Arena *arena;
  Location location; // of the latest match
  int line;          // of the next one
  Location quote;    // where the latest string began
  const char *text;  // of the token, if it has any
  GError **error;
} Lexer;
}

%option reentrant prefix="nsm_scanner_" extra-type="Lexer *"
%option 8bit batch never-interactive stack nodefault warn
%option noyywrap noinput nounput noyy_top_state

%{
#define YY_DECL static int next_token(yyscan_t yyscanner)
#define YY_USER_ACTION advance(yyextra, yytext, yyleng);

static void advance(Lexer *lexer, const char *match, int length) {
  lexer->location.offset += lexer->location.length;
  lexer->location.length = length;
  lexer->location.line = lexer->line;
  lexer->line += *match == '\n';
}

static int with_text(Lexer *lexer, int kind, const char *text) {
  lexer->text = arena_copy(lexer->arena, text, strlen(text) + 1, 1);
  return kind;
}

static int reject(Lexer *lexer, Location location, const char *message) {
  diagnose(lexer->error, location, "%s", message);
  return TOKEN_NSM_error;
}

static int reject_match(Lexer *lexer, const char *message) {
  return reject(lexer, lexer->location, message);
}

static int reject_open_string(Lexer *lexer) {
  return reject(lexer, lexer->quote, "this string does not end on its line");
}

static int reject_character(Lexer *lexer, const char *match) {
  gunichar character = g_utf8_get_char(match);
  bool visible = g_unichar_isgraph(character);
  return reject_match(lexer, arena_printf(lexer->arena, "unexpected character %s%s(U+%04X)", visible ? match : "",
                                          visible ? " " : "", character));
}

static int number(Lexer *lexer, const char *digits) {
  if (isinf(g_ascii_strtod(digits, NULL)))
    return reject_match(lexer, "this number is too large");
  return with_text(lexer, TOKEN_NUMBER, digits);
}
%}

/* SPLICE is the code between a string's braces. */
%x STRING
%s SPLICE

NAME       [A-Za-z_][A-Za-z_0-9]*
NUMBER     ([0-9]+("."[0-9]*)?|"."[0-9]+)([eE][-+]?[0-9]+)?
CHARACTER  [\x00-\x7F]|[\x80-\xFF][\x80-\xBF]*

%%

<INITIAL,SPLICE>\"        { yyextra->quote = yyextra->location; yy_push_state(STRING, yyscanner); return TOKEN_STRING_OPEN; }
<STRING>\"                { yy_pop_state(yyscanner); return TOKEN_STRING_CLOSE; }
<STRING>[^"\\{}\n]+|"}"   { return with_text(yyextra, TOKEN_TEXT, yytext); }
<STRING>"{{"|"}}"|\\["\\] { return with_text(yyextra, TOKEN_TEXT, yytext + 1); }
<STRING>\\n               { return with_text(yyextra, TOKEN_TEXT, "\n"); }
<STRING>\\t               { return with_text(yyextra, TOKEN_TEXT, "\t"); }
<STRING>\\                { return reject_match(yyextra, "unknown escape: a string may hold \\n, \\t, \\\" and \\\\"); }
<STRING>"{"               { yy_push_state(SPLICE, yyscanner); return TOKEN_SPLICE_OPEN; }
<SPLICE>"{"               { yy_push_state(SPLICE, yyscanner); return '{'; }
<SPLICE>"}"               { yy_pop_state(yyscanner); return '}'; }
<STRING,SPLICE>\n         { return reject_open_string(yyextra); }
<STRING,SPLICE><<EOF>>    { return reject_open_string(yyextra); }

[ \t\f]+|#[^\n]*          { }
<INITIAL>\n               { return TOKEN_NEWLINE; }

"and"                     { return TOKEN_AND; }
"else"                    { return TOKEN_ELSE; }
"false"                   { return TOKEN_FALSE; }
"fn"                      { return TOKEN_FN; }
"for"                     { return TOKEN_FOR; }
"if"                      { return TOKEN_IF; }
"in"                      { return TOKEN_IN; }
"none"                    { return TOKEN_NONE; }
"not"                     { return TOKEN_NOT; }
"or"                      { return TOKEN_OR; }
"return"                  { return TOKEN_RETURN; }
"true"                    { return TOKEN_TRUE; }

{NAME}                    { return with_text(yyextra, TOKEN_NAME, yytext); }
{NUMBER}                  { return number(yyextra, yytext); }

"..."                     { return TOKEN_ELLIPSIS; }
"=>"                      { return TOKEN_ARROW; }
":="                      { return TOKEN_UPDATE; }
"=="                      { return TOKEN_EQUAL; }
"!="                      { return TOKEN_NOT_EQUAL; }
"<="                      { return TOKEN_LESS_EQUAL; }
">="                      { return TOKEN_GREATER_EQUAL; }
"//"                      { return TOKEN_FLOOR_DIVIDE; }
[-+*/%^<>=.,:;()\[\]{}]   { return *yytext; }

  /* Habits from other languages. */
"**"                      { return reject_match(yyextra, "a power is written with '^'"); }
"@"                       { return reject_match(yyextra, "a matrix product is written matmul(a, b)"); }
"&&"|"||"|"!"             { return reject_match(yyextra, "the logical operators are 'and', 'or' and 'not'"); }
[-+*/]"="                 { return reject_match(yyextra, "there is no compound assignment: write x = x + y"); }
"'"                       { return reject_match(yyextra, "a string is written in double quotes"); }

{CHARACTER}               { return reject_character(yyextra, yytext); }
<INITIAL><<EOF>>          { advance(yyextra, "", 0); return TOKEN_END; }

%%

bool scan_tokens(Arena *arena, const Source *source, Tokens *tokens, GError **error) {
  Lexer lexer = {.arena = arena, .location = {.source = source}, .line = 1, .error = error};
  yyscan_t scanner;
  if (yylex_init_extra(&lexer, &scanner))
    return fail_with(error, "out of memory");
  yy_scan_string(source->text, scanner);
  int kind;
  do {
    lexer.text = NULL;
    kind = next_token(scanner);
    VECTOR_PUSH(arena, *tokens, (Token){.kind = kind, .location = lexer.location, .text = lexer.text});
  } while (kind != TOKEN_END && kind != TOKEN_NSM_error);
  yylex_destroy(scanner);
  return kind == TOKEN_END;
}
