#include "compiler/ir/primitive.h"
#include "compiler/print/dump.h"
#include "compiler/print/source.h"

static void describe(GString *out, const Graph *graph, const Node *node) {
  if (node->op->form != FORM_POINTWISE)
    g_string_append_printf(out, "%s%s", node->op->name, node->op->describe ? " " : "");
  if (node->op->describe)
    node->op->describe(out, graph, node);
}

static void node_as_text(GString *out, const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  g_string_append_printf(out, "%%%d: ", id);
  shape_print(out, node->shape);
  g_string_append(out, " = ");
  describe(out, graph, node);
  for (int i = 0; i < node->operand_count; i++)
    g_string_append_printf(out, "%s%%%d%s", i ? ", " : " (", node->operands[i],
                           i == node->operand_count - 1 ? ")" : "");
  g_string_append(out, "  # ");
  print_origin(out, node->origin);
  g_string_append_c(out, '\n');
}

static void node_as_dot(GString *out, const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  g_autoptr(GString) label = g_string_new(NULL);
  describe(label, graph, node);
  shape_print(g_string_append_c(label, '\n'), node->shape);
  g_string_append_printf(out, "  n%d [label=", id);
  dump_dot_label(out, g_string_append_c(label, '\n')->str);
  g_string_append(out, "];\n");
  for (int i = 0; i < node->operand_count; i++)
    g_string_append_printf(out, "  n%d -> n%d;\n", node->operands[i], id);
}

static json_t *node_as_json(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  g_autoptr(GString) attributes = g_string_new(NULL);
  if (node->op->describe)
    node->op->describe(attributes, graph, node);
  json_t *shape = json_array(), *operands = json_array();
  for (int axis = 0; axis < node->shape.rank; axis++)
    json_array_append_new(shape, json_integer(node->shape.size[axis]));
  for (int i = 0; i < node->operand_count; i++)
    json_array_append_new(operands, json_integer(node->operands[i]));
  return json_pack("{s:i, s:s, s:s, s:o, s:o, s:o}", "id", id, "op", node->op->name, "attributes",
                   attributes->str, "shape", shape, "operands", operands, "origin",
                   json_from_origin(node->origin));
}

static void graph_as_json(GString *out, const Graph *graph, const int *uses) {
  json_t *nodes = json_array(), *assignments = json_object();
  for (NodeId id = 0; id < graph->nodes.count; id++)
    if (uses[id])
      json_array_append_new(nodes, node_as_json(graph, id));
  for (int i = 0; i < graph->variables.count; i++)
    if (graph->variables.items[i].next != NO_NODE)
      json_object_set_new(assignments, graph->variables.items[i].name,
                          json_integer(graph->variables.items[i].next));
  dump_json(out, json_pack("{s:o, s:o}", "nodes", nodes, "assignments", assignments));
}

void dump_graph(GString *out, const Graph *graph, DumpFormat format) {
  g_autoptr(Arena) arena = arena_create();
  const int *uses = graph_count_uses(graph, arena);
  if (format == FORMAT_JSON) {
    graph_as_json(out, graph, uses);
    return;
  }
  bool dot = format == FORMAT_DOT;
  g_string_append(out, dot ? "digraph {\n  node [shape=box, fontname=monospace];\n" : "");
  for (NodeId id = 0; id < graph->nodes.count; id++)
    if (uses[id])
      (dot ? node_as_dot : node_as_text)(out, graph, id);
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (variable->next != NO_NODE && dot) {
      g_string_append_printf(out, "  n%d -> v%d;\n  v%d [shape=oval, label=", variable->next, i, i);
      dump_dot_label(out, variable->name);
      g_string_append(out, "];\n");
    } else if (variable->next != NO_NODE) {
      g_string_append_printf(out, "%s := %%%d\n", variable->name, variable->next);
    }
  }
  g_string_append(out, dot ? "}\n" : "");
}
