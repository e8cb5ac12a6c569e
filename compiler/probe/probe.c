#include "compiler/probe/probe.h"

#include "compiler/print/source.h"
#include "compiler/simplify/rebuild.h"
#include "ops/primitives.h"

#include <float.h>

// These hold the same numbers as their operand.
static NodeId under_relabellings(const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  bool same = node->op == &OP_RESHAPE || node->op == &OP_PERMUTE || node->op == &OP_BROADCAST;
  return same ? under_relabellings(graph, node->operands[0]) : id;
}

// For each node, its place in OUTPUT_FAULTS plus 1, or 0.
static int *number_watched(const Graph *graph, NodeId root, int *count) {
  int *places = g_new0(int, graph->nodes.count);
  places[root] = 1;
  graph_spread_uses(graph, places);
  *count = 0;
  for (NodeId id = 0; id <= root; id++)
    places[id] = places[id] && under_relabellings(graph, id) == id ? ++*count : 0;
  return places;
}

// By a comparison, which NaN fails: simplification would cancel x - x.
static NodeId count_faults(Graph *graph, NodeId x) {
  NodeId finite =
      op_binary(graph, SCALAR_LESS_EQUAL, op_unary(graph, SCALAR_ABS, x), op_constant(graph, FLT_MAX));
  NodeId faults = op_binary(graph, SCALAR_SUB, op_constant(graph, 1), finite);
  return op_reshape(graph, op_sum_to(graph, faults, SCALAR_SHAPE), SHAPE(1));
}

// With the same numbers for its nodes and variables, and its loops.
static Graph *copy_without_assignments(const Graph *old) {
  Graph *graph = graph_create();
  for (int i = 0; i < old->variables.count; i++) {
    const Variable *variable = &old->variables.items[i];
    graph_declare(graph, variable->name, variable->role, variable->shape);
    graph->variables.items[i].node = variable->node;
    graph->variables.items[i].is_assigned_elsewhere = variable->next != NO_NODE;
  }
  for (NodeId id = 0; id < old->nodes.count; id++) {
    graph_set_origin(graph, graph_node(old, id)->origin);
    copy_node(graph, graph_node(old, id), graph_node(old, id)->operands);
  }
  for (int i = 0; i < old->loops.count; i++)
    VECTOR_PUSH(graph->arena, graph->loops, old->loops.items[i]);
  return graph;
}

Graph *probe_create(const Graph *graph, NodeId root) {
  int count;
  g_autofree int *places = number_watched(graph, root, &count);
  g_autofree NodeId *faults = g_new(NodeId, count);
  Graph *probe = copy_without_assignments(graph);
  for (NodeId id = 0; id <= root; id++)
    if (places[id])
      faults[places[id] - 1] = count_faults(probe, id);
  graph_output(probe, OUTPUT_FAULTS, op_concat(probe, faults, count, 0));
  return probe;
}

NodeId probe_blame(const Graph *graph, NodeId root, const float *faults) {
  int count;
  g_autofree int *places = number_watched(graph, root, &count);
  g_autofree bool *reaches = g_new0(bool, graph->nodes.count);
  reaches[under_relabellings(graph, root)] = true;
  NodeId first = NO_NODE;
  for (NodeId id = root; id >= 0; id--) {
    if (!reaches[id] || faults[places[id] - 1] == 0)
      continue;
    first = id;
    const Node *node = graph_node(graph, id);
    for (int i = 0; i < node->operand_count; i++)
      reaches[under_relabellings(graph, node->operands[i])] = true;
  }
  return first;
}

static bool is_carried(const Graph *graph, int variable) {
  for (int loop = 0; loop < graph->loops.count; loop++)
    for (int i = 0; i < graph->loops.items[loop].carried.count; i++)
      if (graph->loops.items[loop].carried.items[i].variable == variable)
        return true;
  return false;
}

void probe_describe(GString *out, const Graph *graph, NodeId id) {
  const Node *node = graph_node(graph, id);
  g_string_append_c(out, '`');
  if (node->op == &OP_VARIABLE && is_carried(graph, *(const int32_t *)node->attributes))
    g_string_append(out, "iterate");
  else if (node->op == &OP_POINTWISE || node->op == &OP_VARIABLE || node->op == &OP_CONSTANT)
    node->op->describe(out, graph, node);
  else
    g_string_append(out, node->op == &OP_CONTRACT ? "product"
                         : node->op == &OP_REDUCE ? "sum"
                                                  : node->op->name);
  g_string_append(out, "` at ");
  print_origin(out, node->origin);
  if (node->origin.caller_file)
    print_origin(g_string_append(out, ", called from "),
                 (Origin){node->origin.caller_file, .line = node->origin.caller_line});
  if (node->origin.pass == BACKWARD_PASS)
    g_string_append(out, ", in its gradient");
}
