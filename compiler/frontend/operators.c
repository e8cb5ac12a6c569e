// The binary operators that evaluate both their operands.
#include "compiler/frontend/tensor.h"

#include <math.h>

// Up to here, products are cheaper than the exponential and the logarithm of a general power.
enum { LARGEST_EXPANDED_EXPONENT = 16 };

static Value unary(Elaborator *self, ScalarOp op, Value x) {
  return apply_scalar(self, op, &x);
}

static Value binary(Elaborator *self, ScalarOp op, Value a, Value b) {
  return apply_scalar(self, op, (Value[]){a, b});
}

static Value whole_power(Elaborator *self, Value base, int exponent) {
  if (exponent == 1)
    return base;
  Value half = whole_power(self, base, exponent / 2), square = binary(self, SCALAR_MUL, half, half);
  return exponent % 2 ? binary(self, SCALAR_MUL, square, base) : square;
}

static Value power(Elaborator *self, Value base, Value exponent) {
  if (base.kind != VALUE_TENSOR || !is_numeric(exponent))
    return binary(self, SCALAR_POW, base, exponent);
  double magnitude = fabs(exponent.number);
  if (magnitude == 0)
    return tensor_value(self, (Tensor){op_full(self->graph, base.tensor->axes.shape, 1), base.tensor->axes});
  if (magnitude != 0.5 && (magnitude != floor(magnitude) || magnitude > LARGEST_EXPANDED_EXPONENT))
    return binary(self, SCALAR_POW, base, exponent);
  Value result = magnitude == 0.5 ? unary(self, SCALAR_SQRT, base) : whole_power(self, base, (int)magnitude);
  return exponent.number < 0 ? binary(self, SCALAR_DIV, number_value(1), result) : result;
}

static Value floor_divide(Elaborator *self, Value a, Value b) {
  Value quotient = unary(self, SCALAR_FLOOR, binary(self, SCALAR_DIV, a, b));
  if (b.kind != VALUE_TENSOR)
    return quotient;
  // A division by a tensor may become a product with its reciprocal, which can fall just short of a whole
  // number.
  Value rest = unary(self, SCALAR_ABS, binary(self, SCALAR_SUB, a, binary(self, SCALAR_MUL, b, quotient)));
  return binary(self, SCALAR_ADD, quotient, binary(self, SCALAR_EQUAL, rest, unary(self, SCALAR_ABS, b)));
}

static Value compare(Elaborator *self, ScalarOp op, Value a, Value b) {
  Value result = binary(self, op, a, b);
  return result.kind == VALUE_NUMBER ? bool_value(result.number != 0) : result;
}

static Value negation(Elaborator *self, Value truth) {
  return truth.kind == VALUE_BOOL ? bool_value(truth.number == 0)
                                  : binary(self, SCALAR_SUB, number_value(1), truth);
}

static Value arithmetic(Elaborator *self, SyntaxKind kind, Value a, Value b) {
  switch (kind) {
  case SYNTAX_EQUAL:
    return compare(self, SCALAR_EQUAL, a, b);
  case SYNTAX_NOT_EQUAL:
    return negation(self, compare(self, SCALAR_EQUAL, a, b));
  case SYNTAX_LESS:
    return compare(self, SCALAR_LESS, a, b);
  case SYNTAX_LESS_EQUAL:
    return compare(self, SCALAR_LESS_EQUAL, a, b);
  case SYNTAX_GREATER:
    return compare(self, SCALAR_LESS, b, a);
  case SYNTAX_GREATER_EQUAL:
    return compare(self, SCALAR_LESS_EQUAL, b, a);
  case SYNTAX_ADD:
    return binary(self, SCALAR_ADD, a, b);
  case SYNTAX_SUBTRACT:
    return binary(self, SCALAR_SUB, a, b);
  case SYNTAX_MULTIPLY:
    return binary(self, SCALAR_MUL, a, b);
  case SYNTAX_DIVIDE:
    return binary(self, SCALAR_DIV, a, b);
  case SYNTAX_FLOOR_DIVIDE:
    return floor_divide(self, a, b);
  case SYNTAX_MODULO:
    return binary(self, SCALAR_SUB, a, binary(self, SCALAR_MUL, b, floor_divide(self, a, b)));
  case SYNTAX_POWER:
    return power(self, a, b);
  default:
    g_assert_not_reached();
  }
}

static Value join_lists(Elaborator *self, const List *a, const List *b) {
  Value *items = ARENA_NEW(self->arena, Value, a->count + b->count);
  for (int i = 0; i < a->count + b->count; i++)
    items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
  return list_value(self, items, a->count + b->count);
}

static bool is_arithmetic(Value value) {
  return is_numeric(value) || value.kind == VALUE_TENSOR;
}

Value apply_operator(Elaborator *self, SyntaxKind kind, Value left, Value right) {
  if (is_arithmetic(left) && is_arithmetic(right))
    return arithmetic(self, kind, left, right);
  if (kind == SYNTAX_EQUAL || kind == SYNTAX_NOT_EQUAL)
    return bool_value(values_equal(self, left, right) == (kind == SYNTAX_EQUAL));
  if (kind == SYNTAX_ADD && left.kind == VALUE_LIST && right.kind == VALUE_LIST)
    return join_lists(self, left.list, right.list);
  fail(self, "cannot apply '%s' to %s and %s", syntax_kind_name(kind), describe_value(self, left),
       describe_value(self, right));
}
