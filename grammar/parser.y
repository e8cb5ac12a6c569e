// The grammar of .nsm files. compiler/ir/syntax.h lists the children of each kind of node.

%require "3.6"
%define api.pure full
%define api.prefix {nsm_}
%define api.token.prefix {TOKEN_}
%define api.value.type {Syntax *}
%define api.location.type {Location}
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *parser}
%expect 0

%code requires {
#include "compiler/ir/syntax.h"

typedef struct Parser Parser;
}

%code {
#include "grammar/tokens.h"

#define YYLLOC_DEFAULT(whole, parts, count) \
  ((whole) = span(YYRHSLOC(parts, (count) ? 1 : 0), YYRHSLOC(parts, count)))

#define LEAF(kind, location) syntax_create(parser->arena, SYNTAX_##kind, location)
#define APPEND(parent, child) syntax_append(parser->arena, parent, child)
#define CHILDREN(...) (const Syntax *[]){__VA_ARGS__}, sizeof((const Syntax *[]){__VA_ARGS__}) / sizeof(Syntax *)
#define NODE(kind, location, ...) adopt(parser, LEAF(kind, location), CHILDREN(__VA_ARGS__))
// A node with the text and the location of a name.
#define NAMED(kind, name, ...) adopt(parser, recast(name, SYNTAX_##kind, (name)->location), CHILDREN(__VA_ARGS__))

static Location span(Location first, Location last) {
  first.length = last.offset + last.length - first.offset;
  return first;
}

static Syntax *recast(Syntax *node, SyntaxKind kind, Location location) {
  node->kind = kind;
  node->location = location;
  return node;
}

static Syntax *adopt(Parser *parser, Syntax *parent, const Syntax *const *children, size_t count) {
  for (size_t i = 0; i < count; i++)
    APPEND(parent, children[i]);
  return parent;
}

// Bison's only complaint besides a syntax error is that its stack is full.
static void nsm_error(const Location *location, Parser *parser, const char *complaint) {
  (void)complaint;
  diagnose(parser->error, *location, "this is nested too deeply");
}
}

%initial-action { @$ = parser->tokens.items[0].location; }

%token END 0 "the end of the file"
%token NEWLINE "the end of the line"
%token NAME "a name" METHOD "a method" NUMBER "a number"
%token STRING_OPEN "a string" TEXT "text" SPLICE_OPEN "a splice" STRING_CLOSE "the end of the string"
%token IMPORT "'import'" CONST "'const'" DATA "'data'" MODEL "'model'" TRAIN "'train'" BLOCK "'block'" FN "'fn'"
%token PARAM "'param'" STATE "'state'" LIKE "'like'" SAMPLE "'sample'" FROM "'from'"
%token MINIMIZE "'minimize'" OVER "'over'" WITH "'with'"
%token IF "'if'" ELSE "'else'" FOR "'for'" IN "'in'" RETURN "'return'"
%token AND "'and'" OR "'or'" NOT "'not'" TRUE "'true'" FALSE "'false'" NONE "'none'"
%token ELLIPSIS "'...'" ARROW "'=>'" UPDATE "':='" FLOOR_DIVIDE "'//'"
%token EQUAL "'=='" NOT_EQUAL "'!='" LESS_EQUAL "'<='" GREATER_EQUAL "'>='"

%left OR
%left AND
%precedence NOT
%nonassoc EQUAL NOT_EQUAL '<' LESS_EQUAL '>' GREATER_EQUAL
%left '+' '-'
%left '*' '/' FLOOR_DIVIDE '%'
%precedence NEGATION
%right '^'

%%

// ---- Declarations

file
  : declarations                            { parser->tree = $$ = $1; }
  | declared                                { parser->tree = $$ = $1; }
  ;

declarations
  : %empty                                  { $$ = LEAF(FILE, @$); }
  | declarations separator
  | declared separator
  ;

declared
  : declarations declaration                { $$ = APPEND($1, $2); }
  | imports
  ;

imports
  : declarations IMPORT import              { $$ = APPEND($1, $3); }
  | imports ',' import                      { $$ = APPEND($1, $3); }
  ;

import
  : NAME                                    { $$ = recast($1, SYNTAX_IMPORT, @$); }
  | STRING_OPEN TEXT STRING_CLOSE           { $$ = recast($2, SYNTAX_IMPORT_PATH, @$); }
  ;

declaration
  : CONST NAME '=' expression               { $$ = NAMED(CONST, $2, $4); }
  | DATA NAME '=' call                      { $$ = NAMED(DATA, $2, $4); }
  | MODEL NAME '=' expression               { $$ = NAMED(MODEL, $2, $4); }
  | BLOCK NAME formals body                 { $$ = NAMED(BLOCK, $2, $3, $4); }
  | TRAIN NAME arguments body               { $$ = NAMED(TRAIN, $2, $3, $4); }
  | TRAIN arguments body                    { $$ = NAMED(TRAIN, $1, $2, $3); }
  | function
  ;

function
  : FN NAME formals definition              { $$ = NAMED(FUNCTION, $2, $3, $4); }
  | METHOD formals definition               { $$ = NAMED(METHOD, $1, $2, $3); }
  ;

definition
  : body
  | '=' values                              { $$ = $2; }
  ;

formals
  : '(' ')'                                 { $$ = LEAF(GROUP, @$); }
  | '(' formal_list comma ')'               { $$ = $2; }
  ;

formal_list
  : formal                                  { $$ = NODE(GROUP, @$, $1); }
  | formal_list ',' formal                  { $$ = APPEND($1, $3); }
  ;

formal
  : NAME annotation default                 { $$ = NAMED(FORMAL, $1, $2, $3); }
  | '*' ',' NAME annotation default         { $$ = NAMED(NAMED_FORMAL, $3, $4, $5); }
  ;

annotation
  : %empty                                  { $$ = NULL; }
  | ':' list                                { $$ = $2; }
  ;

default
  : %empty                                  { $$ = NULL; }
  | '=' expression                          { $$ = $2; }
  ;

// ---- Statements

body
  : '{' statements '}'                      { $$ = $2; }
  | '{' statements statement '}'            { $$ = APPEND($2, $3); }
  ;

statements
  : %empty                                  { $$ = LEAF(BODY, @$); }
  | statements separator
  | statements statement separator          { $$ = APPEND($1, $2); }
  ;

statement
  : names '=' values                        { $$ = NODE(ASSIGN, @$, $1, $3); }
  | NAME UPDATE expression                  { $$ = NAMED(UPDATE, $1, $3); }
  | FOR names IN expression body            { $$ = NODE(FOR, @$, $2, $4, $5); }
  | RETURN values                           { $$ = NODE(RETURN, @$, $2); }
  | PARAM NAME ':' expression '=' expression  { $$ = NAMED(PARAM, $2, $4, $6); }
  | STATE NAME ':' expression               { $$ = NAMED(STATE, $2, $4); }
  | STATE NAME LIKE expression              { $$ = NAMED(STATE_LIKE, $2, $4); }
  | SAMPLE names FROM call                  { $$ = NODE(SAMPLE, @$, $2, $4); }
  | MINIMIZE expression WITH expression     { $$ = NODE(MINIMIZE, @$, $2, $4, NULL); }
  | MINIMIZE expression OVER expression WITH expression
                                            { $$ = NODE(MINIMIZE, @$, $2, $6, $4); }
  | if
  | function
  | call
  ;

if
  : IF expression body                      { $$ = NODE(IF, @$, $2, $3, NULL); }
  | IF expression body ELSE body            { $$ = NODE(IF, @$, $2, $3, $5); }
  | IF expression body ELSE if              { $$ = NODE(IF, @$, $2, $3, $5); }
  ;

names
  : NAME                                    { $$ = NODE(GROUP, @$, $1); }
  | names ',' NAME                          { $$ = APPEND($1, $3); }
  ;

// Several values make a list.
values
  : expression
  | value_list
  ;

value_list
  : expression ',' expression               { $$ = NODE(LIST, @$, $1, $3); }
  | value_list ',' expression               { $$ = APPEND($1, $3); }
  ;

// ---- Expressions

expression
  : operation
  | operation IF operation ELSE expression  { $$ = NODE(CONDITIONAL, @2, $3, $1, $5); }
  | FN formals ARROW expression             { $$ = NODE(LAMBDA, @$, $2, $4); }
  ;

operation
  : operand
  | operation OR operation                  { $$ = NODE(OR, @2, $1, $3); }
  | operation AND operation                 { $$ = NODE(AND, @2, $1, $3); }
  | NOT operation                           { $$ = NODE(NOT, @1, $2); }
  | operation EQUAL operation               { $$ = NODE(EQUAL, @2, $1, $3); }
  | operation NOT_EQUAL operation           { $$ = NODE(NOT_EQUAL, @2, $1, $3); }
  | operation '<' operation                 { $$ = NODE(LESS, @2, $1, $3); }
  | operation LESS_EQUAL operation          { $$ = NODE(LESS_EQUAL, @2, $1, $3); }
  | operation '>' operation                 { $$ = NODE(GREATER, @2, $1, $3); }
  | operation GREATER_EQUAL operation       { $$ = NODE(GREATER_EQUAL, @2, $1, $3); }
  | operation '+' operation                 { $$ = NODE(ADD, @2, $1, $3); }
  | operation '-' operation                 { $$ = NODE(SUBTRACT, @2, $1, $3); }
  | operation '*' operation                 { $$ = NODE(MULTIPLY, @2, $1, $3); }
  | operation '/' operation                 { $$ = NODE(DIVIDE, @2, $1, $3); }
  | operation FLOOR_DIVIDE operation        { $$ = NODE(FLOOR_DIVIDE, @2, $1, $3); }
  | operation '%' operation                 { $$ = NODE(MODULO, @2, $1, $3); }
  | '-' operation %prec NEGATION            { $$ = NODE(NEGATE, @1, $2); }
  | operation '^' operation                 { $$ = NODE(POWER, @2, $1, $3); }
  ;

operand
  : NAME
  | NUMBER
  | TRUE                                    { $$ = LEAF(TRUE, @$); }
  | FALSE                                   { $$ = LEAF(FALSE, @$); }
  | NONE                                    { $$ = LEAF(NONE, @$); }
  | STRING_OPEN pieces STRING_CLOSE         { $$ = $2; }
  | '(' expression ')'                      { $$ = $2; }
  | '{' field_list comma '}'                { $$ = recast($2, SYNTAX_RECORD, @$); }
  | '[' expression FOR names IN operation filter ']'  { $$ = NODE(COMPREHENSION, @$, $2, $4, $6, $7); }
  | operand '[' subscript_list comma ']'    { $$ = NODE(INDEX, @2, $1, $3); }
  | operand '.' NAME                        { $$ = NAMED(MEMBER, $3, $1); }
  | list
  | call
  ;

pieces
  : %empty                                  { $$ = LEAF(STRING, @$); }
  | pieces TEXT                             { $$ = APPEND($1, $2); }
  | pieces SPLICE_OPEN expression '}'       { $$ = APPEND($1, $3); }
  ;

filter
  : %empty                                  { $$ = NULL; }
  | IF operation                            { $$ = $2; }
  ;

field_list
  : named                                   { $$ = NODE(GROUP, @$, $1); }
  | field_list ',' named                    { $$ = APPEND($1, $3); }
  ;

named
  : NAME '=' expression                     { $$ = NAMED(NAMED, $1, $3); }
  ;

list
  : '[' ']'                                 { $$ = LEAF(LIST, @$); }
  | '[' item_list comma ']'                 { $$ = recast($2, SYNTAX_LIST, @$); }
  ;

item_list
  : item                                    { $$ = NODE(GROUP, @$, $1); }
  | item_list ',' item                      { $$ = APPEND($1, $3); }
  ;

item
  : expression
  | spread
  | ELLIPSIS                                { $$ = LEAF(ELLIPSIS, @$); }
  ;

spread
  : ELLIPSIS expression                     { $$ = NODE(SPREAD, @$, $2); }
  ;

call
  : operand arguments                       { $$ = NODE(CALL, @$, $1, $2); }
  ;

arguments
  : '(' ')'                                 { $$ = LEAF(GROUP, @$); }
  | '(' argument_list comma ')'             { $$ = $2; }
  ;

argument_list
  : argument                                { $$ = NODE(GROUP, @$, $1); }
  | argument_list ',' argument              { $$ = APPEND($1, $3); }
  ;

argument
  : expression
  | spread
  | named
  ;

subscript_list
  : subscript                               { $$ = NODE(GROUP, @$, $1); }
  | subscript_list ',' subscript            { $$ = APPEND($1, $3); }
  ;

subscript
  : expression
  | ELLIPSIS                                { $$ = LEAF(ELLIPSIS, @$); }
  | bound ':' bound                         { $$ = NODE(SLICE, @2, $1, $3, NULL); }
  | bound ':' bound ':' bound               { $$ = NODE(SLICE, @2, $1, $3, $5); }
  ;

bound
  : %empty                                  { $$ = NULL; }
  | expression
  ;

comma
  : %empty                                  { $$ = NULL; }
  | ','
  ;

separator
  : NEWLINE
  | ';'
  ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, Parser *parser) {
  yysymbol_kind_t symbols[YYNTOKENS];
  const char *expected[YYNTOKENS + 1] = {0};
  int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
  for (int i = 0; i < count; i++)
    expected[i] = yysymbol_name(symbols[i]);
  report_unexpected_token(parser, expected);
  return 0;
}
