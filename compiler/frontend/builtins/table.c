#include "compiler/frontend/builtins/builtins.h"

#define POINTWISE(title, op, count, ...)                                                                     \
  { title, builtin_pointwise, count, {__VA_ARGS__}, .scalar = SCALAR_##op }

// The name, the function, how many of the formals are required, and the formals.
const Builtin BUILTINS[] = {
    POINTWISE("abs", ABS, 1, "x"),
    POINTWISE("floor", FLOOR, 1, "x"),
    POINTWISE("sqrt", SQRT, 1, "x"),
    POINTWISE("exp", EXP, 1, "x"),
    POINTWISE("log", LOG, 1, "x"),
    POINTWISE("sin", SIN, 1, "x"),
    POINTWISE("cos", COS, 1, "x"),
    POINTWISE("tanh", TANH, 1, "x"),
    POINTWISE("erf", ERF, 1, "x"),
    POINTWISE("sigmoid", SIGMOID, 1, "x"),
    POINTWISE("stop_gradient", STOP_GRADIENT, 1, "x"),
    POINTWISE("max", MAX, 2, "a", "b"),
    POINTWISE("min", MIN, 2, "a", "b"),
    POINTWISE("select", SELECT, 3, "condition", "a", "b"),

    {"shape", builtin_shape, 1, .formals = {"x"}},
    {"rank", builtin_rank, 1, .formals = {"x"}},
    {"len", builtin_len, 1, .formals = {"list"}},
    {"range", builtin_range, 1, .formals = {"start", "end", "step"}},
    {"zip", builtin_zip, 1, .formals = {"list"}, .rest = REST_POSITIONAL},
    {"is_list", builtin_is_list, 1, .formals = {"value"}},
    {"require", builtin_require, 2, .formals = {"condition", "message"}},

    {"sum", builtin_sum, 1, .formals = {"x", "axes", "keep"}},
    {"amax", builtin_amax, 1, .formals = {"x", "axes", "keep"}},

    {"reshape", builtin_reshape, 2, .formals = {"x", "sizes"}},
    {"permute", builtin_permute, 2, .formals = {"x", "order"}},
    {"broadcast", builtin_broadcast, 2, .formals = {"x", "sizes"}},
    {"slice", builtin_slice, 4, .formals = {"x", "axis", "start", "end", "step"}},
    {"flip", builtin_flip, 2, .formals = {"x", "axis"}},
    {"concat", builtin_concat, 2, .formals = {"tensors", "axis"}},
    {"pad", builtin_pad, 4, .formals = {"x", "axis", "before", "after"}},
    {"take", builtin_take, 2, .formals = {"x", "indices", "axis"}},
    {"scatter_add", builtin_scatter_add, 3, .formals = {"x", "indices", "size", "axis"}},

    {"einsum", builtin_einsum, 1, .formals = {"pattern"}, .rest = REST_POSITIONAL},
    {"rearrange", builtin_rearrange, 2, .formals = {"x", "pattern"}, .rest = REST_NAMED},
    {"correlate", builtin_correlate, 2, .formals = {"x", "w", "stride", "padding", "dilation"}},
    {"correlate_transposed", builtin_correlate_transposed, 2,
     .formals = {"x", "w", "stride", "padding", "dilation"}},

    {"iota", builtin_iota, 1, .formals = {"n"}},
    {"random", builtin_random, 1, .formals = {"sizes"}},
    {"step", builtin_step, .required = 0},
    {"total_steps", builtin_total_steps, .required = 0},
    {"grad", builtin_grad, 2, .formals = {"y", "x"}},
    {"at_intervals", builtin_at_intervals, 2, .formals = {"steps", "function"}},
    {"iterate", builtin_iterate, 3, .formals = {"times", "start", "function"}},
    {0},
};
