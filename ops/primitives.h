// The primitives and their attributes, for passes that match on them.
#pragma once

#include "compiler/ir/primitive.h"
#include "ops/ops.h"

extern const Primitive OP_VARIABLE, OP_CONSTANT, OP_IOTA, OP_RANDOM;
extern const Primitive OP_POINTWISE;
extern const Primitive OP_RESHAPE, OP_PERMUTE, OP_BROADCAST, OP_SLICE;
extern const Primitive OP_CONCAT, OP_PAD;
extern const Primitive OP_REDUCE, OP_CONTRACT;
extern const Primitive OP_GATHER, OP_SCATTER_ADD;

// A permutation's attributes are its order, as ints.

typedef struct {
  int64_t axis, start, count, step;
} SliceAttributes;

typedef struct {
  Combiner combiner;
  Mask axes;
} ReduceAttributes;

// The index of an operand's axis is step * loop + tap_step * tap + offset, and reads zero out of bounds.
// An axis with no tap is plain: its index is the loop, whose extent is its size. The two loops of a window
// are plain axes of the other operand and of the result, one each; gradients keep that true.
typedef struct {
  int32_t loop, step;
  int32_t tap, tap_step; // NO_LOOP and 0 if plain
  int32_t offset;
} AxisMap;

// The result's axes are the first `rank` loops; the other loops are summed over.
typedef struct {
  int32_t rank, loop_count;
  int32_t extent[MAX_LABELS];
  AxisMap axes[2][MAX_RANK];
  int32_t paired; // whether the operands are SCALAR_PAIRs. Only the scheduler takes such a product.
} Contraction;

// A contraction being put together: its loops may have any numbers.
typedef struct {
  NodeId operand[2];
  AxisMap axes[2][MAX_RANK];
  int32_t extent[MAX_LABELS];
  int result[MAX_RANK]; // the loop of each axis
  int rank;
  bool paired;
} Product;

static inline AxisMap plain_axis(int loop) {
  return (AxisMap){.loop = loop, .step = 1, .tap = NO_LOOP};
}

NodeId op_contract(Graph *graph, const Product *product);
Product product_of(const Node *node);

// The same product with explicit padding around its operands, so that no window leaves them.
void product_pad_operands(Graph *graph, Product *product);

// The gradient with respect to operand `target`, which has that shape; the product's own node for it is
// unused.
NodeId product_adjoint(Graph *graph, const Product *product, int target, Shape shape, NodeId cotangent);

// Puts factor - 1 zeros between neighbours along an axis.
NodeId op_dilate(Graph *graph, NodeId x, int axis, int64_t factor);

// For primitives whose attributes are the sizes of their result, from the attribute `first` on.
Shape shape_from_attributes(const Node *node, int first);

static inline Shape operand_shape(const Graph *graph, const Node *node, int operand) {
  return graph_shape(graph, node->operands[operand]);
}

// The element that broadcasting puts at an index of `rank` axes.
double array_broadcast_element(Array array, int rank, const int64_t *index);
