// The graphs that a rollout runs: `encode`, `decode`, and the declaration that moves a state in time.
#include "compiler/frontend/tensor.h"

static const struct {
  const char *name, *usage;
} DYNAMICS[] = {
    [DYNAMICS_ANY_TIME] = {"predict", "the start and the lead time, as in predict(u0, t)"},
    [DYNAMICS_STEPS] = {"advance", "the state, as in advance(u)"},
    [DYNAMICS_FRAMES] = {"predict_frames", "the start and the lead times, as in predict_frames(u0, t)"},
};

Dynamics module_dynamics(const Module *module) {
  for (Dynamics kind = DYNAMICS_ANY_TIME; kind < G_N_ELEMENTS(DYNAMICS); kind++)
    if (module_declares(module, DYNAMICS[kind].name))
      return kind;
  return DYNAMICS_NONE;
}

void check_entry_points(Elaborator *self) {
  const Module *module = self->module;
  Dynamics first = module_dynamics(module);
  for (Dynamics kind = first + 1; kind < G_N_ELEMENTS(DYNAMICS); kind++)
    if (module_declares(module, DYNAMICS[kind].name))
      fail_at(self, entry_declaration(module, DYNAMICS[kind].name)->location,
              "'%s' already says how the model predicts; write 'fn %s' for a plain function",
              DYNAMICS[first].name, DYNAMICS[kind].name);
  const Syntax *encode = entry_declaration(module, "encode"), *decode = entry_declaration(module, "decode");
  if (!encode != !decode)
    fail_at(self, (encode ? encode : decode)->location, "encode and decode are declared together");
}

static const Syntax *begin_entry(Elaborator *self, const char *name, const void *batch) {
  const Syntax *declaration = entry_declaration(self->module, name);
  self->predicting = true;
  self->batch = *(const int64_t *)batch;
  begin_operation(self, declaration->location);
  return declaration;
}

// The case goes to the next argument, if that has no default or is called so.
static Value call_entry(Elaborator *self, const Syntax *declaration, const Value *values, int count,
                        const char *usage) {
  const Syntax *formals = definition_formals(declaration);
  if (formals->children.count < count)
    fail(self, "%s must take %s", declaration->text, usage);
  Arguments arguments = {0};
  for (int i = 0; i < count; i++)
    VECTOR_PUSH(self->arena, arguments, (CallArgument){NULL, values[i], declaration->location});
  const Syntax *next = formals->children.count > count ? syntax_child(formals, count) : NULL;
  if (next && (!syntax_child(next, 1) || g_str_equal(next->text, "case")))
    VECTOR_PUSH(self->arena, arguments,
                (CallArgument){next->text, {.kind = VALUE_CASE}, declaration->location});
  return call_entry_point(self, declaration, arguments);
}

// Whatever a model makes of the padding must not reach a file, or grow from step to step.
static NodeId clear_padding(Elaborator *self, NodeId fields) {
  Graph *graph = self->graph;
  if (!has_mask(*data_facts(self)))
    return fields;
  Value mask = mask_of_points(self);
  Shape shape = mask.tensor->axes.shape;
  if (shape.rank < graph_shape(graph, fields).rank)
    shape = shape_insert(shape, 1, 1);
  return op_select(graph, op_reshape(graph, mask.tensor->node, shape), fields, op_constant(graph, 0));
}

static NodeId expect_states(Elaborator *self, const Syntax *declaration, Value result, StateKind kind,
                            int64_t frames) {
  Axes wanted = state_axes(self, kind, frames);
  if (result.kind != VALUE_TENSOR || !shape_equal(result.tensor->axes.shape, wanted.shape))
    fail(self, "%s must give a tensor %s, not %s", declaration->text, axes_text(self, &wanted),
         describe_value(self, result));
  return kind == STATE_FIELD ? clear_padding(self, result.tensor->node) : result.tensor->node;
}

static void finish_entry(Elaborator *self, NodeId result) {
  graph_output(self->graph, OUTPUT_PREDICTION, result);
  // Each run draws other random numbers.
  if (graph_variable(self->graph, CLOCK_STEP))
    advance_clock(self);
}

static void build_encoding(Elaborator *self, void *batch) {
  enum { MOST_AXES = 5 }; // as a batch of fields has
  const Syntax *encode = begin_entry(self, "encode", batch);
  Value field = input_states(self, INPUT_START, STATE_FIELD, 0);
  Value latent = call_entry(self, encode, &field, 1, "a field, as in encode(u)");
  const Axes *axes = latent.kind == VALUE_TENSOR ? &latent.tensor->axes : NULL;
  if (!axes || axes->shape.rank < 2 || axes->shape.rank > MOST_AXES || axes->shape.size[0] != self->batch)
    fail(self, "encode must give a tensor with the batch and one to %d more axes, not %s", MOST_AXES - 1,
         describe_value(self, latent));
  expect_points_read(self, "encode");
  expect_mask_read(self, "encode");
  finish_entry(self, latent.tensor->node);
}

static void build_decoding(Elaborator *self, void *batch) {
  const Syntax *decode = begin_entry(self, "decode", batch);
  Value latent = input_states(self, INPUT_START, STATE_LATENT, 0);
  Value field = call_entry(self, decode, &latent, 1, "a latent, as in decode(z)");
  expect_points_read(self, "decode");
  finish_entry(self, expect_states(self, decode, field, STATE_FIELD, 0));
}

// The next run starts where this one ended, so a rollout needs nothing from the host.
static void carry_state(Elaborator *self, NodeId start, NodeId next) {
  Graph *graph = self->graph;
  int64_t history = data_facts(self)->use.history;
  if (history)
    next = op_reshape(graph, next, shape_insert(graph_shape(graph, next), 1, 1));
  if (history > 1)
    next = op_concat(graph, (NodeId[]){op_slice(graph, start, 1, 1, history - 1, 1), next}, 2, 1);
  graph_variable(graph, INPUT_START)->next = next;
}

static void build_prediction(Elaborator *self, void *batch) {
  Dynamics dynamics = module_dynamics(self->module);
  const Syntax *declaration = begin_entry(self, DYNAMICS[dynamics].name, batch);
  DataUse use = data_facts(self)->use;
  StateKind kind = module_declares(self->module, "encode") ? STATE_LATENT : STATE_FIELD;
  int64_t frames = dynamics == DYNAMICS_FRAMES ? use.frames_at_once : 0;
  Value start = input_states(self, INPUT_START, kind, use.history), inputs[2] = {start};
  if (dynamics != DYNAMICS_STEPS)
    inputs[1] = frames ? input_vector(self, INPUT_LEAD_TIMES, frames, "frames")
                       : input_vector(self, INPUT_LEAD_TIME, self->batch, "batch");
  Value result =
      call_entry(self, declaration, inputs, dynamics == DYNAMICS_STEPS ? 1 : 2, DYNAMICS[dynamics].usage);
  if (kind == STATE_FIELD) {
    expect_points_read(self, declaration->text);
    expect_mask_read(self, declaration->text);
  }
  NodeId next = expect_states(self, declaration, result, kind, frames);
  finish_entry(self, next);
  if (dynamics == DYNAMICS_STEPS)
    carry_state(self, start.tensor->node, next);
}

Graph *module_encoding(Module *module, const DataFacts *facts, int64_t batch, GError **error) {
  return elaborate(module, facts, build_encoding, &batch, error);
}

Graph *module_decoding(Module *module, const DataFacts *facts, int64_t batch, GError **error) {
  return elaborate(module, facts, build_decoding, &batch, error);
}

bool module_find_latent(Module *module, DataFacts *facts, GError **error) {
  facts->use.latent = SCALAR_SHAPE;
  if (!module_declares(module, "encode"))
    return true;
  // With a batch of 1, a result that has lost its batch would pass.
  g_autoptr(Graph) encoding = module_encoding(module, facts, 2, error);
  if (encoding)
    facts->use.latent = shape_remove(graph_variable(encoding, OUTPUT_PREDICTION)->shape, 0);
  return encoding;
}

Graph *module_prediction(Module *module, const DataFacts *facts, int64_t batch, GError **error) {
  if (module_dynamics(module) != DYNAMICS_NONE)
    return elaborate(module, facts, build_prediction, &batch, error);
  fail_with(error, "%s declares none of 'predict', 'advance' and 'predict_frames'",
            module->units.main->source->name);
  return NULL;
}
