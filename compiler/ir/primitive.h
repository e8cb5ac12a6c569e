// Everything that the compiler knows of one kind of node. The primitives themselves are in ops/.
#pragma once

#include "compiler/ir/affine.h"
#include "compiler/ir/graph.h"
#include "compiler/ir/scalar.h"

// How a node becomes loops. The scheduler knows these forms, and no primitive.
typedef enum {
  FORM_VARIABLE,  // attributes: int32_t, the variable's number
  FORM_CONSTANT,  // attributes: double
  FORM_IOTA,      //
  FORM_RANDOM,    // operands: seed, step; attributes: begin with int64_t, the stream
  FORM_POINTWISE, // attributes: ScalarOp
  FORM_VIEW,      // another indexing of its operand: see `source_index`
  FORM_JOIN,      // its operands side by side along an axis, and zeros elsewhere: see `slot`
  FORM_NEST,      // a reduction of its operand, or of the product of its two: see `nest`
  FORM_GATHER,    // operands: table, rows
  FORM_SCATTER,   // operands: values, rows
} Form;

typedef struct {
  int axis;
  int64_t start;
} Slot;

typedef struct {
  Loops loops;
  Combiner combiner;
  ScalarOp multiplication; // of two operands
  Affine result[MAX_RANK];
  Affine operand[2][MAX_RANK];
} Nest;

// A row-major float64 tensor of the interpreter.
typedef struct {
  Shape shape;
  double *values;
} Array;

struct Primitive {
  const char *name;
  Form form;

  // Also asserts that the operands and attributes are legal.
  Shape (*shape)(const Graph *graph, const Node *node);

  // Fills `result`, which starts as zeros. NULL for a variable.
  void (*evaluate)(const Node *node, const Array *operands, Array result);

  // What `cotangent`, the gradient at the node, adds to the gradient of one operand; NO_NODE if nothing.
  // NULL if the node has no gradient at all.
  NodeId (*gradient)(Graph *graph, NodeId id, NodeId cotangent, int operand);

  // Appends the attributes for people to read. May be NULL.
  void (*describe)(GString *out, const Graph *graph, const Node *node);

  // Which element of the operand stands at `index`. Fails as affine_divide does.
  bool (*source_index)(const Node *node, Shape operand, const Loops *loops, const Affine *index,
                       Affine *source, Split *wanted);
  Slot (*slot)(const Graph *graph, const Node *node, int operand);
  void (*nest)(const Graph *graph, const Node *node, Nest *nest);
};
