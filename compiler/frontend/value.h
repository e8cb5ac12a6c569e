// The values that a .nsm file computes with at compile time. They are immutable, and live in the
// elaborator's arena. Every function here reports a user's mistake through `fail`.
#pragma once

#include "compiler/frontend/units.h"
#include "compiler/ir/graph.h"

typedef struct Elaborator Elaborator;
typedef struct Scope Scope;
typedef struct Instance Instance;
typedef struct Builtin Builtin;
typedef struct List List;

typedef enum {
  VALUE_NONE,
  VALUE_BOOL,
  VALUE_NUMBER,
  VALUE_STRING,
  VALUE_LIST,
  VALUE_RECORD,
  VALUE_TENSOR,
  VALUE_FUNCTION,
  VALUE_BUILTIN,
  VALUE_BLOCK,
  VALUE_INSTANCE,
  VALUE_MODULE,
  VALUE_DATA_SET,
  VALUE_SAMPLER,
  VALUE_CASE, // what is known of the samples at hand besides their values
} ValueKind;

// A shape as its user knows it. The names serve only messages and summaries; any may be NULL.
typedef struct {
  Shape shape;
  const char *name[MAX_RANK];
} Axes;

typedef struct {
  NodeId node;
  Axes axes;
} Tensor;

typedef struct {
  ValueKind kind;
  union {
    struct {
      double number;         // 0 or 1 for a bool
      const char *dimension; // the name of the axis whose size this is, or NULL
    };
    const char *string;
    const List *list; // of a list or a record
    const Tensor *tensor;
    struct {
      const Syntax *definition; // of a function or a block
      Scope *scope;             // where it was defined
    };
    struct {
      const Builtin *builtin; // also the signature of a sampler
      bool encoded;           // of the data set or a sampler
    };
    Instance *instance;
    const Unit *module;
  };
} Value;

struct List {
  const Value *items;
  const char *const *names; // of a record's fields
  int count;
  int weight, nesting; // the items at all levels, and the levels: bounded, so that any walk is too
};

typedef VECTOR(Value) Values;

#define NONE ((Value){.kind = VALUE_NONE})

static inline Value bool_value(bool truth) {
  return (Value){.kind = VALUE_BOOL, .number = truth};
}

static inline Value number_value(double number) {
  return (Value){.kind = VALUE_NUMBER, .number = number};
}

static inline Value string_value(const char *string) {
  return (Value){.kind = VALUE_STRING, .string = string};
}

// Bools count as 0 and 1 in arithmetic.
static inline bool is_numeric(Value value) {
  return value.kind == VALUE_NUMBER || value.kind == VALUE_BOOL;
}

static inline bool has_items(Value value) {
  return value.kind == VALUE_LIST || value.kind == VALUE_RECORD;
}

// These keep the arrays, which must be in the arena.
Value list_value(Elaborator *self, const Value *items, int count);
Value record_value(Elaborator *self, const char *const *names, const Value *items, int count);

// The field called `name`, or NULL.
const Value *record_field(const List *record, const char *name);

// Neither accepts a tensor, whose elements are not known yet.
bool is_true(Elaborator *self, Value value);
bool values_equal(Elaborator *self, Value a, Value b);

// As a string shows the value: `[1, 2]`, `true`; and as a message does: `the list [1, 2]`, `a function`.
const char *value_text(Elaborator *self, Value value);
const char *describe_value(Elaborator *self, Value value);

// "[batch: 32, 128, width: 16]".
const char *axes_text(Elaborator *self, const Axes *axes);

// Each fails with "WHAT must be ..." on anything else. An integer's magnitude is at most MAX_ELEMENTS.
int64_t expect_integer(Elaborator *self, Value value, const char *what);
int64_t expect_at_least(Elaborator *self, Value value, int64_t least, const char *what);
const char *expect_string(Elaborator *self, Value value, const char *what);
const List *expect_list(Elaborator *self, Value value, const char *what);
