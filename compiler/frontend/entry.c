// The graph of a file's entry point, on any inputs.
#include "compiler/frontend/tensor.h"

#include <string.h>

const Syntax *entry_declaration(const Module *module, const char *name) {
  const Syntax *declaration = unit_declaration(module->units.main, name);
  return declaration && declaration->kind == SYNTAX_METHOD ? declaration : NULL;
}

bool module_declares(const Module *module, const char *entry) {
  return entry_declaration(module, entry) != NULL;
}

typedef struct {
  const Syntax *declaration;
  const EntryInput *inputs;
  int input_count;
  EntryMode mode;
} EntryRequest;

static bool given_axes(Elaborator *self, const EntryRequest *request, const Syntax *formal, Axes *axes) {
  Suggestion suggestion = {.wanted = formal->text};
  for (int i = 0; i < request->input_count; i++) {
    if (g_str_equal(request->inputs[i].name, formal->text)) {
      *axes = (Axes){.shape = request->inputs[i].shape};
      return true;
    }
    suggestion_offer(&suggestion, request->inputs[i].name);
  }
  if (!syntax_child(formal, 1))
    fail(self, "no tensor 'input.%s' was given%s", formal->text, suggestion_text(self->arena, &suggestion));
  return false;
}

static bool annotated_axes(Elaborator *self, const Syntax *formal, Axes *axes) {
  const Syntax *pattern = syntax_child(formal, 0);
  if (syntax_child(formal, 1))
    return false;
  Scope *scope = file_scope(self, self->module->units.main);
  bool complete = pattern != NULL;
  for (int i = 0; complete && i < pattern->children.count; i++) {
    const Syntax *entry = syntax_child(pattern, i);
    const Syntax *size = entry->kind == SYNTAX_SPREAD ? syntax_child(entry, 0) : entry;
    complete = size->kind != SYNTAX_ELLIPSIS &&
               (size->kind != SYNTAX_NAME || is_declared(self, scope->unit, size->text));
  }
  if (!complete)
    fail(self,
         "the shape of '%s' is not known: with no input tensors, its annotation must give every size as a "
         "number or a constant, as in %s: [8, 128, 1]",
         formal->text, formal->text);
  *axes = expect_sizes(self, evaluate(self, scope, pattern));
  return true;
}

static Arguments declare_inputs(Elaborator *self, const EntryRequest *request) {
  const Syntax *formals = definition_formals(request->declaration);
  Arguments arguments = {0};
  for (int i = 0; i < formals->children.count; i++) {
    const Syntax *formal = syntax_child(formals, i);
    const char *name = join_path(self, "input", formal->text);
    begin_operation(self, formal->location);
    if (graph_variable(self->graph, name))
      fail(self, "two arguments are called '%s'", formal->text);
    Axes axes;
    if (!(request->inputs ? given_axes(self, request, formal, &axes) : annotated_axes(self, formal, &axes)))
      continue;
    check_shape(self, &axes);
    Value input = tensor_value(self, (Tensor){op_variable(self->graph, name, ROLE_INPUT, axes.shape), axes});
    VECTOR_PUSH(self->arena, arguments, (CallArgument){formal->text, input, formal->location});
  }
  return arguments;
}

static void declare_outputs(Elaborator *self, Value result) {
  if (result.kind == VALUE_TENSOR || is_numeric(result)) {
    graph_output(self->graph, OUTPUT_PREDICTION, expect_tensor(self, result, "the result").node);
    return;
  }
  if (result.kind != VALUE_RECORD)
    fail(self, "an entry point must return a tensor or a record of tensors, not %s",
         describe_value(self, result));
  for (int i = 0; i < result.list->count; i++) {
    const char *name = join_path(self, "output", result.list->names[i]);
    graph_output(self->graph, name, expect_tensor(self, result.list->items[i], name).node);
  }
}

static void declare_gradients(Elaborator *self, Value result) {
  const Value *loss = result.kind == VALUE_RECORD ? record_field(result.list, "loss") : NULL;
  if (!loss)
    fail(self, "gradients need a loss: return a record such as {prediction = y, loss = mse(y, target)}");
  ParameterGradients parameters = differentiate_parameters(self, expect_scalar_loss(self, *loss).node);
  for (int i = 0; i < parameters.count; i++) {
    NodeId gradient = parameters.gradients[i];
    if (gradient == NO_NODE)
      gradient = op_full(self->graph, graph_shape(self->graph, parameters.nodes[i]), 0);
    graph_output(self->graph, join_path(self, "grad", strchr(parameters.names[i], '.') + 1), gradient);
  }
}

static void build_entry(Elaborator *self, void *data) {
  const EntryRequest *request = data;
  Value result = call_entry_point(self, request->declaration, declare_inputs(self, request));
  declare_outputs(self, result);
  if (request->mode == ENTRY_OUTPUTS_AND_GRADIENTS)
    declare_gradients(self, result);
}

Graph *module_entry(Module *module, const DataFacts *facts, const EntryInput *inputs, int input_count,
                    EntryMode mode, GError **error) {
  const Syntax *forward = entry_declaration(module, "forward");
  EntryRequest request = {forward ? forward : entry_declaration(module, "predict"), inputs, input_count,
                          mode};
  if (request.declaration)
    return elaborate(module, facts, build_entry, &request, error);
  fail_with(error, "%s has no entry point: it declares neither 'forward' nor 'predict'",
            module->units.main->source->name);
  return NULL;
}
