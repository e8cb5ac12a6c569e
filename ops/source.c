// Primitives that make values from nothing: variables, constants, counting and random numbers.
#include "ops/primitives.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

Shape shape_from_attributes(const Node *node, int first) {
  Shape shape = {.rank = (int)(node->attribute_bytes / sizeof(int64_t)) - first};
  memcpy(shape.size, (const int64_t *)node->attributes + first, shape.rank * sizeof(int64_t));
  return shape;
}

// ---- variable

static const Variable *variable_of(const Graph *graph, const Node *node) {
  return &graph->variables.items[*(const int32_t *)node->attributes];
}

static Shape variable_shape(const Graph *graph, const Node *node) {
  return variable_of(graph, node)->shape;
}

static void describe_variable(GString *out, const Graph *graph, const Node *node) {
  g_string_append(out, variable_of(graph, node)->name);
}

const Primitive OP_VARIABLE = {"variable", FORM_VARIABLE, variable_shape, .describe = describe_variable};

NodeId op_variable(Graph *graph, const char *name, Role role, Shape shape) {
  if (!graph_variable(graph, name))
    graph_declare(graph, name, role, shape);
  Variable *variable = graph_variable(graph, name);
  assert(role != ROLE_OUTPUT && variable->role == role && shape_equal(variable->shape, shape));
  int32_t number = (int32_t)(variable - graph->variables.items);
  return variable->node = graph_intern(graph, &OP_VARIABLE, NULL, 0, &number, sizeof number);
}

// ---- constant

static Shape constant_shape(const Graph *graph G_GNUC_UNUSED, const Node *node G_GNUC_UNUSED) {
  return SCALAR_SHAPE;
}

static void evaluate_constant(const Node *node, const Array *operands G_GNUC_UNUSED, Array result) {
  result.values[0] = *(const double *)node->attributes;
}

static void describe_constant(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append(out, g_ascii_formatd(text, sizeof text, "%.9g", *(const double *)node->attributes));
}

const Primitive OP_CONSTANT = {"constant", FORM_CONSTANT, constant_shape, evaluate_constant,
                               .describe = describe_constant};

NodeId op_constant(Graph *graph, double value) {
  return graph_intern(graph, &OP_CONSTANT, NULL, 0, &value, sizeof value);
}

NodeId op_full(Graph *graph, Shape shape, double value) {
  return op_broadcast(graph, op_constant(graph, value), shape);
}

// ---- iota

static Shape iota_shape(const Graph *graph G_GNUC_UNUSED, const Node *node) {
  return shape_from_attributes(node, 0);
}

static void evaluate_iota(const Node *node, const Array *operands G_GNUC_UNUSED, Array result) {
  for (int64_t i = 0; i < node->shape.size[0]; i++)
    result.values[i] = (double)i;
}

const Primitive OP_IOTA = {"iota", FORM_IOTA, iota_shape, .evaluate = evaluate_iota};

NodeId op_iota(Graph *graph, int64_t count) {
  return graph_intern(graph, &OP_IOTA, NULL, 0, &count, sizeof count);
}

// ---- random: its attributes are the stream, then the sizes

static Shape random_shape(const Graph *graph, const Node *node) {
  assert(operand_shape(graph, node, 0).rank == 0 && operand_shape(graph, node, 1).rank == 0);
  return shape_from_attributes(node, 1);
}

// MurmurHash3's finaliser: a bijection in which every input bit reaches every output bit.
static uint32_t mix(uint32_t h) {
  h = (h ^ h >> 16) * 0x85ebca6bU;
  h = (h ^ h >> 13) * 0xc2b2ae35U;
  return h ^ h >> 16;
}

static void evaluate_random(const Node *node, const Array *operands, Array result) {
  const uint32_t golden_ratio = 0x9e3779b9U;
  uint32_t seed = (uint32_t)operands[0].values[0], step = (uint32_t)operands[1].values[0];
  uint32_t stream = (uint32_t)(*(const int64_t *)node->attributes);
  uint32_t key = mix(mix(mix(seed + golden_ratio) ^ stream) + step);
  for (int64_t i = 0; i < shape_count(result.shape); i++) {
    uint32_t bits = mix(mix((uint32_t)i ^ key) + mix(key + golden_ratio));
    result.values[i] = ((bits >> 9) + 0.5) * 0x1p-23;
  }
}

static void describe_random(GString *out, const Graph *graph G_GNUC_UNUSED, const Node *node) {
  g_string_append_printf(out, "stream %" PRId64, *(const int64_t *)node->attributes);
}

const Primitive OP_RANDOM = {"random", FORM_RANDOM, random_shape, evaluate_random,
                             .describe = describe_random};

NodeId op_random(Graph *graph, Shape shape, NodeId seed, NodeId step, int32_t stream) {
  int64_t attributes[1 + MAX_RANK] = {stream};
  memcpy(attributes + 1, shape.size, shape.rank * sizeof(int64_t));
  return graph_intern(graph, &OP_RANDOM, (NodeId[]){seed, step}, 2, attributes,
                      (1 + shape.rank) * sizeof(int64_t));
}
