// The functions that cannot be written in the language itself. table.c gives their names and arguments.
#pragma once

#include "compiler/frontend/tensor.h"

typedef Value BuiltinFunction(Elaborator *self, const BuiltinCall *call);

// lists.c
BuiltinFunction builtin_shape, builtin_rank, builtin_len, builtin_range, builtin_zip, builtin_is_list,
    builtin_require;

// views.c
BuiltinFunction builtin_reshape, builtin_permute, builtin_broadcast, builtin_slice, builtin_flip,
    builtin_concat, builtin_pad, builtin_take, builtin_scatter_add;

// numeric.c
BuiltinFunction builtin_pointwise, builtin_sum, builtin_amax, builtin_iota, builtin_random, builtin_step,
    builtin_total_steps, builtin_grad;

// control.c
BuiltinFunction builtin_at_intervals, builtin_iterate;

// einsum.c, rearrange.c and correlate.c
BuiltinFunction builtin_einsum, builtin_rearrange, builtin_correlate, builtin_correlate_transposed;
