// One step of a `train` declaration: sample, loss, gradients and optimiser, all in one graph.
#include "compiler/frontend/tensor.h"

#include <assert.h>
#include <string.h>

void expect_stage(Elaborator *self, const Scope *scope, const char *keyword) {
  if (scope->kind != SCOPE_STAGE)
    fail(self, "'%s' belongs directly in 'train'", keyword);
}

// Whether the parameter is the one that `part` is, or belongs to an instance that it is or lists.
static bool is_within(Elaborator *self, const char *name, Value part) {
  if (has_items(part)) {
    bool within = false;
    for (int i = 0; i < part.list->count; i++)
      within |= is_within(self, name, part.list->items[i]);
    return within;
  }
  spend(self, 1);
  const Variable *variable = part.kind == VALUE_TENSOR ? variable_at(self, part.tensor->node) : NULL;
  if (variable && variable->role == ROLE_PARAMETER)
    return g_str_equal(variable->name, name);
  const Place *place = part.kind == VALUE_INSTANCE ? instance_place(self, part.instance) : NULL;
  if (!place)
    fail(self, "'over' needs a part of a model: an instance, a parameter or a list of them, not %s",
         describe_value(self, part));
  const char *path = place->summary.path, *own = name + strlen(PARAMETER_PREFIX);
  return !*path || (g_str_has_prefix(own, path) && own[strlen(path)] == '.');
}

// `part` is NULL for the whole model.
static ParameterGradients trained_parameters(Elaborator *self, NodeId loss, const Value *part) {
  ParameterGradients all = differentiate_parameters(self, loss);
  int kept = 0;
  for (int i = 0; i < all.count; i++) {
    if (all.gradients[i] == NO_NODE || (part && !is_within(self, all.names[i], *part)))
      continue;
    if (graph_variable(self->graph, all.names[i])->next != NO_NODE)
      fail(
          self,
          "an earlier 'minimize' already trains %s; add the losses together, or divide the model with 'over'",
          all.names[i]);
    all.names[kept] = all.names[i];
    all.nodes[kept] = all.nodes[i];
    all.gradients[kept++] = all.gradients[i];
  }
  if (kept == 0)
    fail(self, "the loss depends on no parameter%s, so there is nothing to train",
         part ? " of this part" : "");
  all.count = kept;
  return all;
}

static void note_loss(Elaborator *self, NodeId loss) {
  for (int i = 0; i < self->losses.count; i++)
    if (self->losses.items[i] == loss)
      return;
  VECTOR_PUSH(self->arena, self->losses, loss);
}

static Value tensor_list(Elaborator *self, const NodeId *nodes, int count) {
  Value *items = ARENA_NEW(self->arena, Value, count);
  for (int i = 0; i < count; i++)
    items[i] = tensor_value(self, tensor_of(self, nodes[i], NULL));
  return list_value(self, items, count);
}

static void assign_weights(Elaborator *self, const ParameterGradients *trained, Value result) {
  if (result.kind != VALUE_LIST || result.list->count != trained->count)
    fail(self, "an optimiser must give a list of the %d new weights, not %s", trained->count,
         describe_value(self, result));
  for (int i = 0; i < trained->count; i++) {
    Tensor weight = expect_tensor(self, result.list->items[i], "a new weight");
    Variable *variable = graph_variable(self->graph, trained->names[i]);
    if (!shape_equal(weight.axes.shape, variable->shape))
      fail(self, "the optimiser gives %s for %s, which has the shape %s", axes_text(self, &weight.axes),
           variable->name, axes_text(self, &(Axes){.shape = variable->shape}));
    variable->next = weight.node;
  }
}

// Tells `adam` from `adam()`: an optimiser's second argument is the gradients, which have no default.
static bool takes_settings(Value function) {
  if (function.kind != VALUE_FUNCTION)
    return false;
  const Syntax *formals = definition_formals(function.definition);
  return formals->children.count < 2 || syntax_child(syntax_child(formals, 1), 1) != NULL;
}

void execute_minimize(Elaborator *self, Scope *scope, const Syntax *node) {
  expect_stage(self, scope, "minimize");
  Tensor loss = expect_scalar_loss(self, evaluate(self, scope, syntax_child(node, 0)));
  note_loss(self, loss.node);
  const Syntax *over = syntax_child(node, 2);
  Value part = over ? evaluate(self, scope, over) : NONE;
  ParameterGradients trained = trained_parameters(self, loss.node, over ? &part : NULL);
  self->graph->origin.pass = OPTIMISER_PASS;
  Value optimiser = evaluate(self, scope, syntax_child(node, 1));
  if (takes_settings(optimiser))
    fail(self, "'%s' makes an optimiser, so call it: %s(...)", value_text(self, optimiser),
         value_text(self, optimiser));
  Value lists[] = {tensor_list(self, trained.nodes, trained.count),
                   tensor_list(self, trained.gradients, trained.count)};
  assign_weights(self, &trained, call_with(self, optimiser, lists, 2));
  self->graph->origin.pass = FORWARD_PASS;
}

static int64_t optional_length(Elaborator *self, Value value, const char *what) {
  int64_t length = value.kind == VALUE_NONE ? 0 : expect_at_least(self, value, 1, what);
  if (length > CLOCK_LIMIT)
    fail(self, "%s must be at most %d", what, CLOCK_LIMIT);
  return length;
}

static Selection read_selection(Elaborator *self, Value validate, Value patience, Value average) {
  Selection selection = {.interval = optional_length(self, validate, "validate")};
  selection.patience = optional_length(self, patience, "patience");
  if (selection.patience && !selection.interval)
    fail(self, "'patience' counts validations, so give 'validate', the steps between them");
  if (average.kind == VALUE_NONE)
    return selection;
  if (average.kind != VALUE_NUMBER || !(average.number > 0 && average.number < 1))
    fail(self, "average is a decay between 0 and 1, such as 0.999, not %s", describe_value(self, average));
  selection.decay = average.number;
  return selection;
}

static TrainingStage read_settings(Elaborator *self, Scope *scope, const Syntax *declaration) {
  static const Builtin SETTINGS = {
      .name = "train",
      .required = 1,
      .formals = {"batch", "steps", "epochs", "validate", "patience", "average"}};
  Arguments arguments = evaluate_arguments(self, scope, syntax_child(declaration, 0));
  self->location = declaration->location;
  BuiltinCall settings = match_builtin(self, &SETTINGS, arguments);
  TrainingStage stage = {.name = declaration->text,
                         .batch = expect_at_least(self, settings.given[0], 1, "batch")};
  stage.steps = optional_length(self, settings.given[1], "steps");
  stage.epochs = optional_length(self, settings.given[2], "epochs");
  if (!stage.steps == !stage.epochs)
    fail(self, "give the length of the stage either as 'steps' or as 'epochs'");
  stage.selection = read_selection(self, settings.given[3], settings.given[4], settings.given[5]);
  return stage;
}

// A plain mean until the decay's memory is full, so that it does not lean towards its start at zero.
static void average_weights(Elaborator *self, double decay) {
  Graph *graph = self->graph;
  NodeId one = op_constant(graph, 1), steps = op_binary(graph, SCALAR_ADD, read_clock(self, CLOCK_STEP), one);
  NodeId share =
      op_binary(graph, SCALAR_MAX, op_binary(graph, SCALAR_DIV, one, steps), op_constant(graph, 1 - decay));
  for (int i = 0, count = graph->variables.count; i < count; i++) {
    Variable weight = graph->variables.items[i];
    if (weight.role != ROLE_PARAMETER || weight.next == NO_NODE)
      continue;
    const char *name = arena_printf(self->arena, AVERAGE_PREFIX "%s", weight.name + strlen(PARAMETER_PREFIX));
    NodeId old = op_variable(graph, name, ROLE_STATE, weight.shape);
    NodeId change = op_binary(graph, SCALAR_MUL, share, op_binary(graph, SCALAR_SUB, weight.next, old));
    graph_variable(graph, name)->next = op_binary(graph, SCALAR_ADD, old, change);
  }
}

typedef struct {
  const Syntax *declaration;
  TrainingStage settings;
} StageRequest;

static void build_step(Elaborator *self, void *data) {
  StageRequest *request = data;
  const Syntax *declaration = request->declaration;
  Scope *scope = nested_scope(self, file_scope(self, self->module->units.main), SCOPE_STAGE);
  request->settings = read_settings(self, scope, declaration);
  self->stage = &request->settings;
  self->batch = self->stage->batch;
  run_body(self, scope, syntax_child(declaration, 1));
  begin_operation(self, declaration->location);
  if (!self->stage->sampler.place)
    fail(self, "this stage draws no samples: add a line such as sample u0, t, u from runs.pairs()");
  if (self->losses.count == 0)
    fail(self, "this stage trains nothing: add a line such as minimize loss with adam()");
  if (!self->stage->sampler.encoded) {
    expect_points_read(self, "this stage");
    expect_mask_read(self, "this stage");
  }
  NodeId total = self->losses.items[0];
  for (int i = 1; i < self->losses.count; i++)
    total = op_binary(self->graph, SCALAR_ADD, total, self->losses.items[i]);
  graph_output(self->graph, OUTPUT_LOSS, total);
  self->graph->origin.pass = OPTIMISER_PASS;
  if (self->stage->selection.decay > 0)
    average_weights(self, self->stage->selection.decay);
  advance_clock(self);
}

Graph *module_training_step(Module *module, const DataFacts *facts, int stage, TrainingStage *settings,
                            GError **error) {
  assert(stage >= 0 && stage < module->stages.count);
  StageRequest request = {.declaration = module->stages.items[stage]};
  Graph *graph = elaborate(module, facts, build_step, &request, error);
  if (graph && settings)
    *settings = request.settings;
  return graph;
}
