// The contraction: a sum of products of two operands under affine index maps. It is the matrix product and
// every convolution. Its gradients, which are contractions again, are in adjoint.c.
#include "ops/primitives.h"

#include <assert.h>
#include <string.h>

static Shape loop_shape(const Contraction *contraction, int count) {
  Shape shape = {.rank = count};
  for (int loop = 0; loop < count; loop++)
    shape.size[loop] = contraction->extent[loop];
  return shape;
}

static Shape contract_shape(const Graph *graph, const Node *node) {
  const Contraction *contraction = node->attributes;
  for (int side = 0; side < 2; side++) {
    Shape operand = operand_shape(graph, node, side);
    for (int axis = 0; axis < operand.rank; axis++) {
      AxisMap map = contraction->axes[side][axis];
      assert(map.tap != NO_LOOP || operand.size[axis] == contraction->extent[map.loop]);
    }
  }
  return loop_shape(contraction, contraction->rank);
}

static double mapped_element(Array operand, const AxisMap *axes, const int64_t *counters) {
  int64_t position = 0;
  for (int axis = 0; axis < operand.shape.rank; axis++) {
    AxisMap map = axes[axis];
    int64_t index = map.step * counters[map.loop] + map.offset;
    index += map.tap == NO_LOOP ? 0 : map.tap_step * counters[map.tap];
    if (index < 0 || index >= operand.shape.size[axis])
      return 0;
    position = position * operand.shape.size[axis] + index;
  }
  return operand.values[position];
}

static void evaluate_contract(const Node *node, const Array *operands, Array result) {
  const Contraction *contraction = node->attributes;
  int64_t counters[MAX_LABELS] = {0};
  for (int loop = 0; loop >= 0;) {
    result.values[shape_ravel(result.shape, counters)] +=
        mapped_element(operands[0], contraction->axes[0], counters) *
        mapped_element(operands[1], contraction->axes[1], counters);
    for (loop = contraction->loop_count - 1; loop >= 0 && ++counters[loop] == contraction->extent[loop];)
      counters[loop--] = 0;
  }
}

static NodeId contract_gradient(Graph *graph, NodeId id, NodeId cotangent, int operand) {
  const Node *node = graph_node(graph, id);
  Product product = product_of(node);
  return product_adjoint(graph, &product, operand, operand_shape(graph, node, operand), cotangent);
}

static Affine mapped_index(AxisMap map) {
  Affine index = {.offset = map.offset};
  index.step[map.loop] = map.step;
  if (map.tap != NO_LOOP)
    index.step[map.tap] = map.tap_step;
  return index;
}

static void contract_nest(const Graph *graph, const Node *node, Nest *nest) {
  const Contraction *contraction = node->attributes;
  nest->loops = (Loops){.count = contraction->loop_count,
                        .reduced = mask_of(contraction->loop_count) - mask_of(contraction->rank)};
  nest->combiner = COMBINE_SUM;
  nest->multiplication = contraction->paired ? SCALAR_DOT : SCALAR_MUL;
  for (int loop = 0; loop < contraction->loop_count; loop++)
    nest->loops.extent[loop] = contraction->extent[loop];
  for (int axis = 0; axis < contraction->rank; axis++)
    nest->result[axis] = affine_counter(axis);
  for (int side = 0; side < 2; side++)
    for (int axis = 0; axis < operand_shape(graph, node, side).rank; axis++)
      nest->operand[side][axis] = mapped_index(contraction->axes[side][axis]);
}

static void describe_contract(GString *out, const Graph *graph, const Node *node) {
  const Contraction *contraction = node->attributes;
  for (int side = 0; side < 2; side++) {
    g_string_append(out, side ? "] [" : "[");
    for (int axis = 0; axis < operand_shape(graph, node, side).rank; axis++) {
      Affine index = mapped_index(contraction->axes[side][axis]);
      g_string_append(out, axis ? ", " : "");
      affine_print(out, &index);
    }
  }
  g_string_append_c(out, ']');
}

const Primitive OP_CONTRACT = {"contract",        FORM_NEST,         contract_shape,       evaluate_contract,
                               contract_gradient, describe_contract, .nest = contract_nest};

// Loops are numbered in order of appearance, so that equal products intern to one node.
static int32_t number_loop(Contraction *contraction, int *numbers, const Product *product, int loop) {
  if (numbers[loop] == NO_LOOP) {
    numbers[loop] = contraction->loop_count++;
    contraction->extent[numbers[loop]] = product->extent[loop];
  }
  return numbers[loop];
}

NodeId op_contract(Graph *graph, const Product *product) {
  Contraction contraction = {.rank = product->rank, .paired = product->paired};
  int numbers[MAX_LABELS];
  for (int loop = 0; loop < MAX_LABELS; loop++)
    numbers[loop] = NO_LOOP;
  for (int axis = 0; axis < product->rank; axis++)
    number_loop(&contraction, numbers, product, product->result[axis]);
  assert(contraction.loop_count == product->rank);
  for (int side = 0; side < 2; side++) {
    for (int axis = 0; axis < graph_shape(graph, product->operand[side]).rank; axis++) {
      AxisMap map = product->axes[side][axis];
      map.loop = number_loop(&contraction, numbers, product, map.loop);
      if (map.tap != NO_LOOP)
        map.tap = number_loop(&contraction, numbers, product, map.tap);
      contraction.axes[side][axis] = map;
    }
  }
  return graph_intern(graph, &OP_CONTRACT, product->operand, 2, &contraction, sizeof contraction);
}

Product product_of(const Node *node) {
  const Contraction *contraction = node->attributes;
  Product product = {.operand = {node->operands[0], node->operands[1]},
                     .rank = contraction->rank,
                     .paired = contraction->paired};
  memcpy(product.axes, contraction->axes, sizeof product.axes);
  memcpy(product.extent, contraction->extent, sizeof product.extent);
  for (int axis = 0; axis < product.rank; axis++)
    product.result[axis] = axis;
  return product;
}

void product_pad_operands(Graph *graph, Product *product) {
  for (int side = 0; side < 2; side++) {
    Shape shape = graph_shape(graph, product->operand[side]);
    for (int axis = 0; axis < shape.rank; axis++) {
      AxisMap *map = &product->axes[side][axis];
      if (map->tap == NO_LOOP)
        continue;
      int64_t last = (int64_t)map->step * (product->extent[map->loop] - 1) +
                     (int64_t)map->tap_step * (product->extent[map->tap] - 1) + map->offset;
      int32_t before = MAX(-map->offset, 0);
      product->operand[side] =
          op_pad(graph, product->operand[side], axis, before, MAX(last + 1 - shape.size[axis], 0));
      map->offset += before;
    }
  }
}

int64_t op_product_flops(const Node *node) {
  if (node->op != &OP_CONTRACT)
    return 0;
  const Contraction *contraction = node->attributes;
  int64_t flops = 2;
  for (int loop = 0; loop < contraction->loop_count; loop++)
    flops *= contraction->extent[loop];
  return flops;
}

NodeId op_einsum(Graph *graph, NodeId a, const int *a_labels, NodeId b, const int *b_labels,
                 const int *labels, int rank) {
  Product product = {.operand = {a, b}, .rank = rank};
  for (int side = 0; side < 2; side++) {
    Shape shape = graph_shape(graph, product.operand[side]);
    for (int axis = 0; axis < shape.rank; axis++) {
      int label = (side ? b_labels : a_labels)[axis];
      product.axes[side][axis] = plain_axis(label);
      product.extent[label] = (int32_t)shape.size[axis];
    }
  }
  for (int axis = 0; axis < rank; axis++)
    product.result[axis] = labels[axis];
  return op_contract(graph, &product);
}

enum { BATCH_LOOP, OUTPUT_LOOP, INPUT_LOOP, FIRST_SPACE_LOOP };

// The correlation of a field of shape `field` with `weight`. The field's node is left for the caller.
static Product correlation(const Graph *graph, Shape field, NodeId weight, const Window *windows) {
  Shape kernel = graph_shape(graph, weight);
  int last = field.rank - 1;
  assert(kernel.rank == field.rank && field.rank - 2 <= MAX_SPACE_RANK && kernel.size[1] == field.size[last]);
  Product product = {.operand = {NO_NODE, weight},
                     .axes = {{plain_axis(BATCH_LOOP)}, {plain_axis(OUTPUT_LOOP), plain_axis(INPUT_LOOP)}},
                     .extent = {(int32_t)field.size[0], (int32_t)kernel.size[0], (int32_t)kernel.size[1]},
                     .result = {BATCH_LOOP},
                     .rank = field.rank};
  product.axes[0][last] = plain_axis(INPUT_LOOP);
  product.result[last] = OUTPUT_LOOP;
  for (int axis = 1; axis < last; axis++) {
    Window window = windows[axis - 1];
    int position = FIRST_SPACE_LOOP + 2 * (axis - 1), tap = position + 1;
    int64_t room =
        window.before + field.size[axis] + window.after - window.dilation * (kernel.size[axis + 1] - 1) - 1;
    assert(room >= 0);
    product.extent[position] = (int32_t)(room / window.stride + 1);
    product.extent[tap] = (int32_t)kernel.size[axis + 1];
    product.axes[0][axis] =
        (AxisMap){position, (int32_t)window.stride, tap, (int32_t)window.dilation, (int32_t)-window.before};
    product.axes[1][axis + 1] = plain_axis(tap);
    product.result[axis] = position;
  }
  return product;
}

NodeId op_correlate(Graph *graph, NodeId x, NodeId weight, const Window *windows) {
  Product product = correlation(graph, graph_shape(graph, x), weight, windows);
  product.operand[0] = x;
  return op_contract(graph, &product);
}

NodeId op_correlate_transposed(Graph *graph, NodeId x, NodeId weight, const Window *windows) {
  Shape field = graph_shape(graph, x), kernel = graph_shape(graph, weight);
  field.size[field.rank - 1] = kernel.size[1];
  for (int axis = 1; axis < field.rank - 1; axis++) {
    Window window = windows[axis - 1];
    field.size[axis] = window.stride * (field.size[axis] - 1) +
                       window.dilation * (kernel.size[axis + 1] - 1) + 1 - window.before - window.after;
  }
  Product product = correlation(graph, field, weight, windows);
  return product_adjoint(graph, &product, 0, field, x);
}
