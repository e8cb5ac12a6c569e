#include "compiler/print/dump_origin.h"
#include "ops/primitives.h"
#include "tools/viewer/contents.h"

#include <string.h>

json_t *origin_number(Origins *origins, Origin origin) {
  g_autoptr(GString) key = g_string_new(NULL);
  g_string_printf(key, "%d %d %d", origin.line, origin.caller_line, origin.pass);
  for (int i = 0; i < ORIGIN_TEXTS; i++) {
    const char *text = *origin_text(&origin, i);
    g_string_append(g_string_append_c(key, text ? '\n' : '\t'), text ? text : "");
  }
  if (!json_object_get(origins->numbers, key->str)) {
    json_object_set_new_nocheck(origins->numbers, key->str,
                                json_integer((json_int_t)json_array_size(origins->list)));
    json_array_append_new(origins->list, json_from_origin(origin));
  }
  return json_incref(json_object_get(origins->numbers, key->str));
}

const char *shape_text(Arena *arena, Shape shape) {
  g_autoptr(GString) text = g_string_new(NULL);
  shape_print(text, shape);
  return arena_printf(arena, "%s", text->str);
}

static const Variable *variable_of(const Graph *graph, const Node *node) {
  return node->op == &OP_VARIABLE ? &graph->variables.items[*(const int32_t *)node->attributes] : NULL;
}

// The group around a weight or its state says the rest of its name.
static const char *short_name(const Variable *variable) {
  if (g_str_has_prefix(variable->name, AVERAGE_PREFIX))
    return "average";
  bool has_path = variable->role == ROLE_PARAMETER || g_str_has_prefix(variable->name, STATE_PREFIX);
  return has_path ? strrchr(variable->name, '.') + 1 : variable->name;
}

static bool has_window(const Graph *graph, const Node *contraction) {
  for (int side = 0; side < 2; side++)
    for (int axis = 0; axis < operand_shape(graph, contraction, side).rank; axis++)
      if (((const Contraction *)contraction->attributes)->axes[side][axis].tap != NO_LOOP)
        return true;
  return false;
}

const char *operation_name(const Graph *graph, const Node *node) {
  if (node->op == &OP_VARIABLE)
    return short_name(variable_of(graph, node));
  if (node->op == &OP_POINTWISE)
    return SCALAR_INFO[*(const ScalarOp *)node->attributes].name;
  if (node->op == &OP_REDUCE)
    return COMBINER_INFO[((const ReduceAttributes *)node->attributes)->combiner].name;
  if (node->op == &OP_CONTRACT)
    return has_window(graph, node) ? "convolution" : "product";
  return node->op->name;
}

// Stands for a path in `served`, which holds for each node that of the parameter which it helps to update.
static const char SEVERAL[] = "";

static void spread_to_operands(const Graph *graph, const char **served) {
  for (NodeId id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; served[id] && i < node->operand_count; i++) {
      const char **operand = &served[node->operands[i]];
      *operand = !*operand || *operand == served[id] ? served[id] : SEVERAL;
    }
  }
}

static bool serves_one(const Graph *graph, const char **served, NodeId id) {
  return graph_node(graph, id)->origin.pass == OPTIMISER_PASS && served[id] && served[id] != SEVERAL;
}

const char **drawn_scopes(Arena *arena, const Graph *graph) {
  const char **served = ARENA_NEW(arena, const char *, graph->nodes.count);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->role == ROLE_PARAMETER && variable->next != NO_NODE)
      served[variable->next] = strchr(variable->name, '.') + 1;
  }
  spread_to_operands(graph, served);
  // What follows from one weight's update, such as its moving average, goes with it.
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph_node(graph, id);
    for (int i = 0; !served[id] && i < node->operand_count; i++)
      if (serves_one(graph, served, node->operands[i]))
        served[id] = served[node->operands[i]];
  }
  spread_to_operands(graph, served);

  const char **scopes = ARENA_NEW(arena, const char *, graph->nodes.count);
  for (NodeId id = 0; id < graph->nodes.count; id++)
    scopes[id] = serves_one(graph, served, id) ? served[id] : graph_node(graph, id)->origin.scope;
  return scopes;
}

// The constant that the node is, or is a view of; else NULL.
static const Node *constant_at(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  while (node->op->form == FORM_VIEW)
    node = graph_node(graph, node->operands[0]);
  return node->op == &OP_CONSTANT ? node : NULL;
}

// "mul", or with a constant "mul(·, 0.5)".
static const char *title_for(Arena *arena, const Graph *graph, const Node *node) {
  g_autoptr(GString) operands = g_string_new(NULL);
  bool any_constant = false;
  for (int i = 0; node->op == &OP_POINTWISE && i < node->operand_count; i++) {
    const Node *constant = constant_at(graph, node->operands[i]);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(
        operands, "%s%s", i ? ", " : "",
        constant ? g_ascii_formatd(number, sizeof number, "%.4g", *(const double *)constant->attributes)
                 : "·");
    any_constant |= constant != NULL;
  }
  const char *name = operation_name(graph, node);
  return any_constant ? arena_printf(arena, "%s(%s)", name, operands->str) : name;
}

static Item item_for(Arena *arena, const Graph *graph, NodeId id, const char *scope, Origins *origins) {
  const Node *node = graph_node(graph, id);
  g_autoptr(GString) attributes = g_string_new(NULL);
  if (node->op->describe && node->op != &OP_POINTWISE)
    node->op->describe(attributes, graph, node);
  const char *kind = node->op == &OP_VARIABLE   ? "variable"
                     : node->op == &OP_CONTRACT ? "product"
                                                : "operation";
  bool in_call = scope == node->origin.scope && node->op != &OP_VARIABLE;
  return (Item){title_for(arena, graph, node),
                shape_text(arena, node->shape),
                node->origin.pass,
                scope,
                in_call ? node->origin.function : NULL,
                .size = shape_count(node->shape),
                .facts = json_pack("{s:s, s:s, s:I, s:[o]}", "kind", kind, "attributes", attributes->str,
                                   "flops", (json_int_t)op_product_flops(node), "origins",
                                   origin_number(origins, node->origin))};
}

static Item item_for_assignment(Arena *arena, const Graph *graph, const Variable *variable,
                                const char *scope) {
  const char *title =
      variable->role == ROLE_OUTPUT ? variable->name : arena_printf(arena, "new %s", short_name(variable));
  return (Item){title, shape_text(arena, variable->shape), graph_node(graph, variable->next)->origin.pass,
                scope,
                .facts = json_pack("{s:s, s:s, s:i, s:[]}", "kind", "result", "attributes", variable->name,
                                   "flops", 0, "origins")};
}

Items list_operations(Arena *arena, const Graph *graph, Origins *origins) {
  const int *uses = graph_count_uses(graph, arena);
  const char **scopes = drawn_scopes(arena, graph);
  int *numbers = ARENA_NEW(arena, int, graph->nodes.count);
  Items items = {0};
  for (NodeId id = 0; id < graph->nodes.count; id++) {
    numbers[id] = NO_ITEM;
    if (!uses[id] || constant_at(graph, id))
      continue;
    const Node *node = graph_node(graph, id);
    Item item = item_for(arena, graph, id, scopes[id], origins);
    for (int i = 0; i < node->operand_count; i++)
      if (numbers[node->operands[i]] != NO_ITEM)
        VECTOR_PUSH(arena, item.inputs, numbers[node->operands[i]]);
    numbers[id] = VECTOR_PUSH(arena, items, item);
  }
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->next == NO_NODE)
      continue;
    bool is_result = variable->role == ROLE_OUTPUT && !g_str_has_prefix(variable->name, GRADIENT_PREFIX);
    Item item = item_for_assignment(arena, graph, variable, is_result ? NULL : scopes[variable->next]);
    if (numbers[variable->next] != NO_ITEM)
      VECTOR_PUSH(arena, item.inputs, numbers[variable->next]);
    VECTOR_PUSH(arena, items, item);
  }
  return items;
}
