// The syntax tree. Every node has the same form; its kind says what its text and children are.
#pragma once

#include "compiler/ir/source.h"

#include <jansson.h>

// X(constant, name). The comments list the text in quotes, then the children; one marked ? may be NULL.
#define SYNTAX_KINDS(X)                                                                                      \
  X(GROUP, "group")                 /* any number of nodes of one sort */                                    \
  X(FILE, "file")                   /* declarations */                                                       \
  X(IMPORT, "import")               /* "module" */                                                           \
  X(IMPORT_PATH, "import path")     /* "path" */                                                             \
  X(CONST, "const")                 /* "name" value */                                                       \
  X(DATA, "data")                   /* "name" call */                                                        \
  X(MODEL, "model")                 /* "name" value */                                                       \
  X(TRAIN, "train")                 /* "name" settings body */                                               \
  X(BLOCK, "block")                 /* "name" formals body */                                                \
  X(FUNCTION, "fn")                 /* "name" formals body-or-value */                                       \
  X(METHOD, "method")               /* "name" formals body-or-value */                                       \
  X(LAMBDA, "lambda")               /* formals value */                                                      \
  X(FORMAL, "formal")               /* "name" annotation? default? */                                        \
  X(NAMED_FORMAL, "named formal")   /* the same, after `*`: it and all that follow are given by name */      \
  X(BODY, "body")                   /* statements */                                                         \
  X(ASSIGN, "assign")               /* names value */                                                        \
  X(UPDATE, "update")               /* "name" value */                                                       \
  X(FOR, "for")                     /* names list body */                                                    \
  X(IF, "if")                       /* condition body otherwise? */                                          \
  X(RETURN, "return")               /* value */                                                              \
  X(PARAM, "param")                 /* "name" sizes initialiser */                                           \
  X(STATE, "state")                 /* "name" sizes */                                                       \
  X(STATE_LIKE, "state like")       /* "name" tensor */                                                      \
  X(SAMPLE, "sample")               /* names call */                                                         \
  X(MINIMIZE, "minimize")           /* loss optimiser part? */                                               \
  X(NUMBER, "number")               /* "digits" */                                                           \
  X(TEXT, "text")                   /* "characters" */                                                       \
  X(STRING, "string")               /* texts and values */                                                   \
  X(TRUE, "true")                   /**/                                                                     \
  X(FALSE, "false")                 /**/                                                                     \
  X(NONE, "none")                   /**/                                                                     \
  X(NAME, "name")                   /* "name" */                                                             \
  X(LIST, "list")                   /* items */                                                              \
  X(COMPREHENSION, "comprehension") /* value names list condition? */                                        \
  X(RECORD, "record")               /* named values */                                                       \
  X(NAMED, "named")                 /* "name" value */                                                       \
  X(SPREAD, "spread")               /* list */                                                               \
  X(ELLIPSIS, "ellipsis")           /**/                                                                     \
  X(SLICE, "slice")                 /* start? end? step? */                                                  \
  X(CALL, "call")                   /* callee arguments */                                                   \
  X(INDEX, "index")                 /* value subscripts */                                                   \
  X(MEMBER, "member")               /* "name" value */                                                       \
  X(CONDITIONAL, "conditional")     /* condition if-true if-false */                                         \
  X(NOT, "not")                     /* operand */                                                            \
  X(NEGATE, "negate")               /* operand */                                                            \
  X(OR, "or")                       /* left right, as are all that follow */                                 \
  X(AND, "and")                                                                                              \
  X(EQUAL, "==")                                                                                             \
  X(NOT_EQUAL, "!=")                                                                                         \
  X(LESS, "<")                                                                                               \
  X(LESS_EQUAL, "<=")                                                                                        \
  X(GREATER, ">")                                                                                            \
  X(GREATER_EQUAL, ">=")                                                                                     \
  X(ADD, "+")                                                                                                \
  X(SUBTRACT, "-")                                                                                           \
  X(MULTIPLY, "*")                                                                                           \
  X(DIVIDE, "/")                                                                                             \
  X(FLOOR_DIVIDE, "//")                                                                                      \
  X(MODULO, "%")                                                                                             \
  X(POWER, "^")

#define SYNTAX_CONSTANT(constant, name) SYNTAX_##constant,
typedef enum { SYNTAX_KINDS(SYNTAX_CONSTANT) } SyntaxKind;
#undef SYNTAX_CONSTANT

typedef struct Syntax Syntax;
struct Syntax {
  SyntaxKind kind;
  Location location; // what an error should point at: the operator, the declared name, else the whole
  const char *text;
  double number;
  VECTOR(const Syntax *) children;
  int height;
};

Syntax *syntax_create(Arena *arena, SyntaxKind kind, Location location);

// Returns the parent.
Syntax *syntax_append(Arena *arena, Syntax *parent, const Syntax *child);

static inline const Syntax *syntax_child(const Syntax *node, int index) {
  return node->children.items[index];
}

const char *syntax_kind_name(SyntaxKind kind);

// Whether the trees differ in nothing but their locations. Either may be NULL.
bool syntax_equal(const Syntax *a, const Syntax *b);

void syntax_print_text(GString *out, const Syntax *root);
void syntax_print_dot(GString *out, const Syntax *root);
json_t *syntax_to_json(const Syntax *root);
