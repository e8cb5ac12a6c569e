#include "runtime/embedding/wiring.h"

#include "compiler/autodiff/autodiff.h"
#include "compiler/frontend/data_facts.h"
#include "ops/ops.h"

#define PORTS(map) map ".input", map ".output", map ".input_gradient", map ".output_gradient"

static const char *const NAMES[BUFFER_COUNT] = {
    PORTS("encode"),
    PORTS("move"),
    PORTS("decode"),
    [BUFFER_HISTORY] = "rollout.history",
    [BUFFER_STATES] = "rollout.states",
    [BUFFER_STATES_GRADIENT] = GRADIENT_PREFIX "states",
    [BUFFER_LEAD_TIME] = INPUT_LEAD_TIME,
    [BUFFER_LEAD_TIMES] = INPUT_LEAD_TIMES,
    [BUFFER_PARAMETERS] = CASE_PARAMETERS,
    [BUFFER_STATICS] = CASE_STATICS,
    [BUFFER_POINTS] = CASE_POINTS,
    [BUFFER_MASK] = CASE_MASK,
    [BUFFER_QUERY_POINTS] = INPUT_PREFIX "query.x",
    [BUFFER_QUERY_MASK] = INPUT_PREFIX "query.mask",
    [BUFFER_CLOCK] = CLOCK_STEP,
    [BUFFER_SEED] = CLOCK_SEED,
    [BUFFER_START_GRADIENT] = GRADIENT_PREFIX "start",
    [BUFFER_TIME_GRADIENT] = GRADIENT_PREFIX "time",
    [BUFFER_LEAD_TIME_GRADIENT] = GRADIENT_PREFIX "lead_time",
    [BUFFER_PARAMETERS_GRADIENT] = GRADIENT_PREFIX "parameters",
    [BUFFER_STATICS_GRADIENT] = GRADIENT_PREFIX "statics",
    [BUFFER_POINTS_GRADIENT] = GRADIENT_PREFIX "points",
    [BUFFER_QUERY_POINTS_GRADIENT] = GRADIENT_PREFIX "query_points",
};

const char *buffer_name(Buffer buffer) {
  return NAMES[buffer];
}

static void rename_to(Graph *graph, const char *name, Buffer buffer) {
  Variable *variable = graph_variable(graph, name);
  if (variable)
    graph_rename(graph, variable, NAMES[buffer]);
}

static void leave_to_host(Variable *variable) {
  if (!variable)
    return;
  variable->role = ROLE_INPUT;
  variable->next = NO_NODE;
}

void wire_forward(Graph *graph, Map map, Site site) {
  leave_to_host(graph_variable(graph, INPUT_START));
  leave_to_host(graph_variable(graph, CLOCK_STEP));
  rename_to(graph, INPUT_START, port_of(map, PORT_INPUT));
  rename_to(graph, OUTPUT_PREDICTION, port_of(map, PORT_OUTPUT));
  if (site == AT_QUERY_POINTS) {
    rename_to(graph, CASE_POINTS, BUFFER_QUERY_POINTS);
    rename_to(graph, CASE_MASK, BUFFER_QUERY_MASK);
  }
  for (int i = 0; i < graph->variables.count; i++) {
    Variable *variable = &graph->variables.items[i];
    if (!g_str_has_prefix(variable->name, STATE_PREFIX)) // what an `iterate` carries
      continue;
    g_autofree char *name = g_strdup_printf("%s.of_map_%d", variable->name, map);
    graph_rename(graph, variable, name);
  }
}

// The padding's coordinates are copies of the last point's, so their gradients are its own.
static NodeId credit_last_point(Graph *graph, NodeId gradient, int64_t points) {
  int64_t padding = graph_shape(graph, gradient).size[1] - points;
  if (padding == 0)
    return gradient;
  NodeId share = op_reduce(graph, COMBINE_SUM, op_slice(graph, gradient, 1, points, padding, 1), mask_of(1));
  return op_binary(graph, SCALAR_ADD, gradient, op_pad(graph, share, 1, points - 1, padding));
}

bool turn_backward(Graph *graph, Map map, int64_t points, GError **error) {
  if (graph->loops.count > 0)
    return fail_with(error, "the model has no gradients: it uses `iterate`, which none passes through");
  const struct {
    Buffer input, gradient;
  } pairs[] = {{port_of(map, PORT_INPUT), port_of(map, PORT_INPUT_GRADIENT)},
               {BUFFER_LEAD_TIME, BUFFER_LEAD_TIME_GRADIENT},
               {BUFFER_PARAMETERS, BUFFER_PARAMETERS_GRADIENT},
               {BUFFER_STATICS, BUFFER_STATICS_GRADIENT},
               {BUFFER_POINTS, BUFFER_POINTS_GRADIENT},
               {BUFFER_QUERY_POINTS, BUFFER_QUERY_POINTS_GRADIENT}};
  NodeId inputs[G_N_ELEMENTS(pairs)], gradients[G_N_ELEMENTS(pairs)];
  Buffer sums[G_N_ELEMENTS(pairs)];
  int count = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
    const Variable *input = graph_variable(graph, NAMES[pairs[i].input]);
    if (input && input->role == ROLE_INPUT) { // a grid's points belong to no sample, and stay where they are
      inputs[count] = input->node;
      sums[count++] = pairs[i].gradient;
    }
  }

  Variable *output = graph_variable(graph, NAMES[port_of(map, PORT_OUTPUT)]);
  NodeId result = output->next;
  output->next = NO_NODE;
  NodeId weights = op_variable(graph, NAMES[port_of(map, PORT_OUTPUT_GRADIENT)], ROLE_INPUT, output->shape);
  differentiate(graph, op_binary(graph, SCALAR_MUL, result, weights), inputs, count, gradients);
  for (int i = 0; i < count; i++) {
    NodeId sum = op_variable(graph, NAMES[sums[i]], ROLE_INPUT, graph_shape(graph, inputs[i]));
    if (gradients[i] == NO_NODE)
      continue;
    if (sums[i] == BUFFER_POINTS_GRADIENT || sums[i] == BUFFER_QUERY_POINTS_GRADIENT)
      gradients[i] = credit_last_point(graph, gradients[i], points);
    graph_variable(graph, NAMES[sums[i]])->next = op_binary(graph, SCALAR_ADD, sum, gradients[i]);
  }
  return true;
}
