#include "compiler/ir/graph.h"

#include "compiler/ir/primitive.h"

#include <assert.h>
#include <string.h>

// A contraction's attributes are hundreds of bytes long. An odd end is left to the comparison.
static guint hash_words(guint hash, const char *bytes, size_t count) {
  for (guint word; count >= sizeof word; bytes += sizeof word, count -= sizeof word) {
    memcpy(&word, bytes, sizeof word);
    hash = hash * 33 + word;
  }
  return hash;
}

static guint hash_node(gconstpointer key) {
  const Node *node = key;
  guint hash = g_direct_hash(node->op);
  for (int i = 0; i < node->operand_count; i++)
    hash = hash * 1000003 + node->operands[i];
  return hash_words(hash, node->attributes, node->attribute_bytes);
}

static bool same_bytes(const void *a, const void *b, size_t count) {
  return count == 0 || memcmp(a, b, count) == 0;
}

static gboolean same_node(gconstpointer left, gconstpointer right) {
  const Node *a = left, *b = right;
  return a->op == b->op && a->operand_count == b->operand_count && a->attribute_bytes == b->attribute_bytes &&
         same_bytes(a->operands, b->operands, a->operand_count * sizeof(NodeId)) &&
         same_bytes(a->attributes, b->attributes, a->attribute_bytes);
}

Graph *graph_create(void) {
  Graph *graph = g_new0(Graph, 1);
  graph->arena = arena_create();
  graph->interned = g_hash_table_new(hash_node, same_node);
  graph->variable_numbers = g_hash_table_new(g_str_hash, g_str_equal);
  graph->strings = g_string_chunk_new(4096);
  return graph;
}

void graph_destroy(Graph *graph) {
  if (!graph)
    return;
  g_hash_table_unref(graph->interned);
  g_hash_table_unref(graph->variable_numbers);
  g_string_chunk_free(graph->strings);
  arena_destroy(graph->arena);
  g_free(graph);
}

static const char *own_string(Graph *graph, const char *text) {
  return text ? g_string_chunk_insert_const(graph->strings, text) : NULL;
}

const char *pass_name(OriginPass pass) {
  static const char *const NAMES[ORIGIN_PASSES] = {"forward", "backward", "optimiser"};
  return NAMES[pass];
}

const char **origin_text(Origin *origin, int index) {
  const char **texts[ORIGIN_TEXTS] = {&origin->file, &origin->scope, &origin->function, &origin->caller_file};
  return texts[index];
}

void graph_set_origin(Graph *graph, Origin origin) {
  for (int i = 0; i < ORIGIN_TEXTS; i++) {
    const char **text = origin_text(&origin, i), *latest = *origin_text(&graph->origin, i);
    // Neighbours mostly share their strings, and a comparison costs less than a hash.
    *text = g_strcmp0(*text, latest) == 0 ? latest : own_string(graph, *text);
  }
  graph->origin = origin;
}

NodeId graph_find(const Graph *graph, const Primitive *op, const NodeId *operands, int operand_count,
                  const void *attributes, size_t attribute_bytes) {
  Node key = {op, .operands = operands, operand_count, attributes, attribute_bytes};
  const Node *known = g_hash_table_lookup(graph->interned, &key);
  return known ? known->id : NO_NODE;
}

// The longest path that both begin with.
static const char *common_scope(Graph *graph, const char *a, const char *b) {
  if (!a || !b)
    return NULL;
  size_t common = 0;
  for (size_t i = 0;; i++) {
    if ((!a[i] || a[i] == '.') && (!b[i] || b[i] == '.'))
      common = i;
    if (!a[i] || a[i] != b[i])
      break;
  }
  if (!a[common])
    return a;
  g_autofree char *prefix = g_strndup(a, common);
  return own_string(graph, prefix);
}

NodeId graph_intern(Graph *graph, const Primitive *op, const NodeId *operands, int operand_count,
                    const void *attributes, size_t attribute_bytes) {
  NodeId known = graph_find(graph, op, operands, operand_count, attributes, attribute_bytes);
  if (known != NO_NODE) {
    Origin *first = &graph->nodes.items[known]->origin;
    if (first->pass == graph->origin.pass)
      first->scope = common_scope(graph, first->scope, graph->origin.scope);
    return known;
  }

  Node node = {op, .operand_count = operand_count, .attribute_bytes = attribute_bytes,
               .origin = graph->origin};
  for (int i = 0; i < operand_count; i++)
    assert(operands[i] >= 0 && operands[i] < graph->nodes.count);
  node.operands = arena_copy(graph->arena, operands, operand_count, sizeof(NodeId));
  node.attributes = arena_copy(graph->arena, attributes, 1, attribute_bytes);
  node.shape = op->shape(graph, &node);
  assert(shape_count(node.shape) > 0);

  Node *kept = arena_copy(graph->arena, &node, 1, sizeof node);
  kept->id = VECTOR_PUSH(graph->arena, graph->nodes, kept);
  g_hash_table_add(graph->interned, kept);
  return kept->id;
}

bool is_shaped_like_taps(Shape shape) {
  enum { SHORTEST_VECTOR = 8 };
  return shape.rank > 2 && shape.size[shape.rank - 1] < SHORTEST_VECTOR && shape.size[1] >= SHORTEST_VECTOR;
}

bool is_stored_transposed(const char *name, Shape shape) {
  return is_shaped_like_taps(shape) &&
         (g_str_has_prefix(name, "param.") || g_str_has_prefix(name, "state.") ||
          g_str_has_prefix(name, SUM_PREFIX));
}

int graph_declare(Graph *graph, const char *name, Role role, Shape shape) {
  assert(!graph_variable(graph, name));
  Variable variable = {own_string(graph, name), role, shape, NO_NODE, NO_NODE, .initial = NO_NODE};
  int number = VECTOR_PUSH(graph->arena, graph->variables, variable);
  g_hash_table_insert(graph->variable_numbers, (char *)variable.name,
                      arena_copy(graph->arena, &number, 1, sizeof number));
  return number;
}

Variable *graph_variable(const Graph *graph, const char *name) {
  const int *number = g_hash_table_lookup(graph->variable_numbers, name);
  return number ? &graph->variables.items[*number] : NULL;
}

void graph_rename(Graph *graph, Variable *variable, const char *name) {
  assert(!graph_variable(graph, name));
  int *number = g_hash_table_lookup(graph->variable_numbers, variable->name);
  g_hash_table_remove(graph->variable_numbers, variable->name);
  variable->name = own_string(graph, name);
  g_hash_table_insert(graph->variable_numbers, (char *)variable->name, number);
}

const Variable *graph_node_variable(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  return node->op->form == FORM_VARIABLE ? &graph->variables.items[*(const int32_t *)node->attributes] : NULL;
}

void graph_output(Graph *graph, const char *name, NodeId value) {
  int number = graph_declare(graph, name, ROLE_OUTPUT, graph_shape(graph, value));
  graph->variables.items[number].next = value;
}

void graph_spread_uses(const Graph *graph, int *uses) {
  for (NodeId id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; uses[id] && i < node->operand_count; i++)
      uses[node->operands[i]]++;
  }
}

int *graph_count_uses(const Graph *graph, Arena *arena) {
  int *uses = ARENA_NEW(arena, int, graph->nodes.count);
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      uses[graph->variables.items[i].next]++;
  graph_spread_uses(graph, uses);
  return uses;
}

bool *graph_find_varying(const Graph *graph, Arena *arena) {
  bool *varying = ARENA_NEW(arena, bool, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    if (node->op->form == FORM_VARIABLE)
      varying[id] = variable_varies(&graph->variables.items[*(const int32_t *)node->attributes]);
    for (int i = 0; i < node->operand_count; i++)
      varying[id] |= varying[node->operands[i]];
  }
  return varying;
}
