// What lasts from one run of a graph to the next: parameters, state, and the clock that drives random
// numbers.
#include "compiler/autodiff/autodiff.h"
#include "compiler/frontend/tensor.h"

#include <string.h>

static Value read_variable(Elaborator *self, const char *name, Role role, const Axes *axes) {
  const Variable *known = graph_variable(self->graph, name);
  if (known && !shape_equal(known->shape, axes->shape))
    fail(self, "%s has the shape %s from its first use, but this use needs %s%s", name,
         axes_text(self, &(Axes){.shape = known->shape}), axes_text(self, axes),
         role == ROLE_PARAMETER ? "; calls of one instance share its weights" : "");
  return tensor_value(self, (Tensor){op_variable(self->graph, name, role, axes->shape), *axes});
}

const Variable *variable_at(Elaborator *self, NodeId node) {
  return graph_node_variable(self->graph, node);
}

void expect_training_value(Elaborator *self, const char *what) {
  if (self->predicting)
    fail(self,
         "a prediction cannot use %s: a model file keeps the parameters, but not the state or the clock of "
         "training",
         what);
}

// ---- The clock and random numbers

static NodeId clock_variable(Elaborator *self, const char *name) {
  return op_variable(self->graph, name, ROLE_STATE, SCALAR_SHAPE);
}

static NodeId next_step(Elaborator *self) {
  return op_binary(self->graph, SCALAR_ADD, clock_variable(self, CLOCK_STEP), op_constant(self->graph, 1));
}

static NodeId in_intervals(Elaborator *self, NodeId steps) {
  Graph *graph = self->graph;
  if (self->context.interval <= 1)
    return steps;
  return op_unary(graph, SCALAR_FLOOR,
                  op_binary(graph, SCALAR_DIV, steps, op_constant(graph, (double)self->context.interval)));
}

NodeId read_clock(Elaborator *self, const char *name) {
  return in_intervals(self, clock_variable(self, name));
}

void advance_clock(Elaborator *self) {
  NodeId next = next_step(self);
  graph_variable(self->graph, CLOCK_STEP)->next = next;
}

// `now` on the last step of an interval, and `before` on the others.
static NodeId when_due(Elaborator *self, NodeId now, NodeId before) {
  if (self->context.interval <= 1)
    return now;
  NodeId waiting =
      op_binary(self->graph, SCALAR_EQUAL, in_intervals(self, next_step(self)), read_clock(self, CLOCK_STEP));
  return op_select(self->graph, waiting, before, now);
}

// Bit 30 keeps these streams apart from the ones that are counted up from 0.
static int32_t initial_stream(const char *parameter, int draw) {
  g_autofree char *key = g_strdup_printf("%s %d", parameter, draw);
  g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
  digest[8] = '\0';
  return (int32_t)(g_ascii_strtoull(digest, NULL, 16) >> 2 | 1U << 30);
}

// An initial value depends on the seed and the path alone, so every graph of a file agrees on it.
NodeId draw_random(Elaborator *self, Shape shape) {
  Context *context = &self->context;
  Graph *graph = self->graph;
  NodeId seed = clock_variable(self, CLOCK_SEED);
  if (context->initialised)
    return op_random(graph, shape, seed, op_constant(graph, 0),
                     initial_stream(context->initialised, context->initial_draws++));
  if (context->trip) { // each has a seed of its own
    NodeId share = op_random(graph, SCALAR_SHAPE, seed, context->trip->node, self->random_streams++);
    seed =
        op_unary(graph, SCALAR_FLOOR, op_binary(graph, SCALAR_MUL, share, op_constant(graph, CLOCK_LIMIT)));
  }
  return op_random(graph, shape, seed, clock_variable(self, CLOCK_STEP), self->random_streams++);
}

// ---- Parameters

static bool known_before_training(const Variable *variable) {
  return g_str_equal(variable->name, CLOCK_SEED) || g_str_has_prefix(variable->name, DATA_PREFIX);
}

static void check_initial_value(Elaborator *self, NodeId initial) {
  VECTOR(NodeId) pending = {0};
  VECTOR_PUSH(self->arena, pending, initial);
  g_hash_table_remove_all(self->visited);
  while (pending.count > 0) {
    NodeId id = pending.items[--pending.count];
    const Variable *variable = variable_at(self, id);
    if (variable && !known_before_training(variable))
      fail(self, "an initial value cannot depend on %s%s", variable->name,
           g_str_equal(variable->name, CLOCK_STEP)
               ? "; draw its random numbers in the 'param' statement itself"
               : "");
    spend(self, 1);
    const Node *node = graph_node(self->graph, id);
    for (int i = 0; i < node->operand_count; i++)
      if (g_hash_table_add(self->visited, (Node *)graph_node(self->graph, node->operands[i])))
        VECTOR_PUSH(self->arena, pending, node->operands[i]);
  }
}

static NodeId initial_value(Elaborator *self, Scope *scope, const Syntax *node, const char *name,
                            const Axes *axes) {
  Context outer = self->context;
  self->context.initialised = name;
  self->context.initial_draws = 0;
  Value value = evaluate(self, scope, node);
  if (value.kind == VALUE_FUNCTION || value.kind == VALUE_BUILTIN)
    value = call_with(self, value, (Value[]){sizes_value(self, axes, 0, axes->shape.rank)}, 1);
  self->context = outer;
  begin_operation(self, node->location);
  NodeId initial = broadcast_tensor(self, expect_tensor(self, value, "an initial value"), axes).node;
  check_initial_value(self, initial);
  return initial;
}

static Place *parameter_place(Elaborator *self, const Scope *scope, const Syntax *node) {
  if (!scope->instance)
    fail_at(self, node->location, "'param' belongs in a block, whose instances give the parameter its name");
  Place *place = instance_place(self, scope->instance);
  if (!place)
    fail_at(self, node->location,
            "this %s has no name, so its parameter '%s' has no path; assign the instance to a name in a "
            "block, or "
            "declare it with 'model', before it is used",
            scope->instance->block->text, node->text);
  return place;
}

// The stages and the prediction hand their weights on, so a disagreement would surface only after training.
static void agree_with_other_graphs(Elaborator *self, const char *name, const Axes *axes) {
  if (!self->stage && !self->predicting)
    return;
  const Shape *known = g_hash_table_lookup(self->module->parameter_shapes, name);
  if (!known)
    g_hash_table_insert(self->module->parameter_shapes, g_strdup(name),
                        g_memdup2(&axes->shape, sizeof axes->shape));
  else if (!shape_equal(*known, axes->shape))
    fail(self, "%s needs the shape %s here, but %s elsewhere; the stages and predict share their weights",
         name, axes_text(self, axes), axes_text(self, &(Axes){.shape = *known}));
}

void declare_parameter(Elaborator *self, Scope *scope, const Syntax *node) {
  Place *place = parameter_place(self, scope, node);
  const char *path = join_path(self, place->summary.path, node->text);
  const char *name = arena_printf(self->arena, "%s%s", PARAMETER_PREFIX, path);
  const Syntax *earlier = g_hash_table_lookup(self->parameters, name);
  if (!claim_name(self, scope, name) || (earlier && earlier != node))
    fail_at(self, node->location,
            "the parameter '%s' is declared twice, and both would be the same weights; give them two names, "
            "or keep a "
            "list of instances that have one each",
            path);
  Axes axes = expect_sizes(self, evaluate(self, scope, syntax_child(node, 0)));
  begin_operation(self, node->location);
  Value value = read_variable(self, name, ROLE_PARAMETER, &axes);
  if (!earlier) {
    agree_with_other_graphs(self, name, &axes);
    g_hash_table_insert(self->parameters, (char *)name, (Syntax *)node);
    summarize_parameter(place, axes.shape);
    NodeId initial = initial_value(self, scope, syntax_child(node, 1), name, &axes);
    graph_variable(self->graph, name)->initial = initial;
  }
  bind_name(self, scope, node->text, value);
}

void take_gradients(Elaborator *self, NodeId output, const NodeId *inputs, int count, NodeId *gradients) {
  // Differentiation passes over the whole graph, at about this many nodes for one step of other work,
  // and applies a rule for each operand on the way to the inputs.
  enum { NODES_PER_STEP = 4, RULE_EFFORT = 6 };
  int64_t rules = differentiate(self->graph, output, inputs, count, gradients);
  spend(self, rules * RULE_EFFORT + self->graph->nodes.count / NODES_PER_STEP);
}

ParameterGradients differentiate_parameters(Elaborator *self, NodeId loss) {
  Graph *graph = self->graph;
  int most = graph->variables.count;
  ParameterGradients result = {.names = ARENA_NEW(self->arena, const char *, most),
                               .nodes = ARENA_NEW(self->arena, NodeId, most),
                               .gradients = ARENA_NEW(self->arena, NodeId, most)};
  for (int i = 0; i < most; i++)
    if (graph->variables.items[i].role == ROLE_PARAMETER) {
      result.names[result.count] = graph->variables.items[i].name;
      result.nodes[result.count++] = graph->variables.items[i].node;
    }
  take_gradients(self, loss, result.nodes, result.count, result.gradients);
  return result;
}

// ---- State

// `model` is the tensor after `like`, or NO_NODE.
static const char *state_owner(Elaborator *self, const Scope *scope, const Syntax *node, NodeId model) {
  const Variable *weight = model == NO_NODE ? NULL : variable_at(self, model);
  if (weight && weight->role == ROLE_PARAMETER)
    return weight->name + strlen(PARAMETER_PREFIX);
  const Place *place = scope->instance ? instance_place(self, scope->instance) : self->context.place;
  if (scope->instance && !place)
    fail(self, "this %s has no name, so its state '%s' has no path", scope->instance->block->text,
         node->text);
  return place ? place->summary.path : "";
}

void declare_state(Elaborator *self, Scope *scope, const Syntax *node) {
  Value given = evaluate(self, scope, syntax_child(node, 0));
  Tensor model = node->kind == SYNTAX_STATE_LIKE ? expect_tensor(self, given, "what follows 'like'")
                                                 : (Tensor){NO_NODE, expect_sizes(self, given)};
  begin_operation(self, node->location);
  const char *name =
      join_path(self, "state", join_path(self, state_owner(self, scope, node, model.node), node->text));
  expect_training_value(self, name);
  bind_name(self, scope, node->text, read_variable(self, name, ROLE_STATE, &model.axes))->state = name;
}

void update_state(Elaborator *self, Scope *scope, const Syntax *node) {
  const Binding *binding = visible_binding(self, scope, node->text);
  if (!binding || !binding->state)
    fail(self, "':=' updates state, and '%s' is not declared with 'state'; use '=' for a plain name",
         node->text);
  const char *name = binding->state;
  Value value = evaluate(self, scope, syntax_child(node, 0));
  begin_operation(self, node->location);
  if (self->context.trip)
    fail(self, "state cannot be updated inside iterate; let the function carry the value instead");
  Variable variable = *graph_variable(self->graph, name);
  if (variable.next != NO_NODE)
    fail(self, "%s is updated twice in one step", name);
  Tensor next =
      broadcast_tensor(self, expect_tensor(self, value, "new state"), &(Axes){.shape = variable.shape});
  NodeId kept = when_due(self, next.node, variable.node);
  graph_variable(self->graph, name)->next = kept;
  bind_name(self, scope, node->text, tensor_value(self, next))->state = name;
}
