// Builders of graph nodes. A builder asserts that its arguments are legal: telling users what they did
// wrong is the front end's job. Axes count from 0.
#pragma once

#include "compiler/ir/graph.h"
#include "compiler/ir/scalar.h"

// ---- Sources

// The old value of a variable, which is declared on first use.
NodeId op_variable(Graph *graph, const char *name, Role role, Shape shape);
NodeId op_constant(Graph *graph, double value);
NodeId op_full(Graph *graph, Shape shape, double value);
// 0, 1, ..., count - 1.
NodeId op_iota(Graph *graph, int64_t count);
// Uniform in the open interval (0, 1): a pure function of the scalars `seed` and `step`, which hold whole
// numbers, of `stream` and of the element's position.
NodeId op_random(Graph *graph, Shape shape, NodeId seed, NodeId step, int32_t stream);

// ---- Pointwise operations, whose operands broadcast as in NumPy

NodeId op_pointwise(Graph *graph, ScalarOp op, const NodeId *operands);
NodeId op_unary(Graph *graph, ScalarOp op, NodeId x);
NodeId op_binary(Graph *graph, ScalarOp op, NodeId a, NodeId b);
NodeId op_select(Graph *graph, NodeId condition, NodeId if_true, NodeId if_false);
double scalar_evaluate(ScalarOp op, const double *operands);

// ---- Views

NodeId op_reshape(Graph *graph, NodeId x, Shape shape);
// Axis i of the result is axis order[i] of x.
NodeId op_permute(Graph *graph, NodeId x, const int *order);
NodeId op_broadcast(Graph *graph, NodeId x, Shape shape);
// The `count` elements start, start + step, ... along one axis. The step may be negative.
NodeId op_slice(Graph *graph, NodeId x, int axis, int64_t start, int64_t count, int64_t step);
NodeId op_flip(Graph *graph, NodeId x, int axis);

// ---- Joins

NodeId op_concat(Graph *graph, const NodeId *pieces, int count, int axis);
// Adds zeros; a negative amount crops.
NodeId op_pad(Graph *graph, NodeId x, int axis, int64_t before, int64_t after);

// ---- Reductions, which keep each reduced axis with size 1

NodeId op_reduce(Graph *graph, Combiner combiner, NodeId x, Mask axes);
// The inverse of broadcasting `shape` to the shape of x.
NodeId op_sum_to(Graph *graph, NodeId x, Shape shape);

// ---- Indexing along the first axis. `rows` has rank 1; its entries are rounded down and clamped.

NodeId op_gather(Graph *graph, NodeId table, NodeId rows);
NodeId op_scatter_add(Graph *graph, NodeId values, NodeId rows, int64_t row_count);

// ---- Contractions

enum { MAX_LABELS = 12 };

// a and b have one label for each axis, in 0 .. MAX_LABELS - 1 and none twice; axes with the same label have
// the same size. The result has the axes `labels`, and all other labels are summed over.
NodeId op_einsum(Graph *graph, NodeId a, const int *a_labels, NodeId b, const int *b_labels,
                 const int *labels, int rank);

enum { MAX_SPACE_RANK = 3 };

typedef struct {
  int64_t stride, dilation; // at least 1
  int64_t before, after;    // zeros around the input, at least 0
} Window;

// Cross-correlation of x [batch, ...space, in] with weight [out, in, ...kernel]; one window a space axis.
NodeId op_correlate(Graph *graph, NodeId x, NodeId weight, const Window *windows);
// Its adjoint, with weight [in, out, ...kernel]. `before` and `after` crop the result.
NodeId op_correlate_transposed(Graph *graph, NodeId x, NodeId weight, const Window *windows);

// Two for each multiply-add of a contraction; 0 for any other node.
int64_t op_product_flops(const Node *node);
