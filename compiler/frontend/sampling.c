// The `sample` statement: a sampler's arguments, and the tensors that it gives.
#include "compiler/frontend/tensor.h"

#include <inttypes.h>
#include <math.h>

static const Builtin SAMPLERS[] = {
    [SAMPLER_PAIRS] = {.name = "pairs", .formals = {"every", "horizon", "fraction"}},
    [SAMPLER_FRAMES] = {.name = "frames", .formals = {"every", "fraction"}},
    [SAMPLER_WINDOWS] = {.name = "windows", .formals = {"length", "every", "stride", "fraction"}},
};

Value sampler_named(const char *name, bool encoded) {
  for (size_t kind = 0; kind < G_N_ELEMENTS(SAMPLERS); kind++)
    if (g_str_equal(name, SAMPLERS[kind].name))
      return (Value){.kind = VALUE_SAMPLER, .builtin = &SAMPLERS[kind], .encoded = encoded};
  return NONE;
}

static int64_t count_or(Elaborator *self, const BuiltinCall *call, int formal, int64_t otherwise) {
  Value given = call->given[formal];
  return given.kind == VALUE_NONE ? otherwise
                                  : expect_at_least(self, given, 1, call->builtin->formals[formal]);
}

static void expect_room(Elaborator *self, const Sampler *sampler) {
  int64_t needed = (sampler->length - 1) * sampler->spacing + sampler->reach + 1;
  if (needed > sampler->frames)
    fail(self, "such a sample spans %" PRId64 " frames, but training sees only %" PRId64 " in a row", needed,
         sampler->frames);
}

// Gives the fraction, which is each sampler's last argument.
static Value read_arguments(Elaborator *self, const BuiltinCall *call, Sampler *sampler) {
  switch (sampler->kind) {
  case SAMPLER_PAIRS:
    sampler->length = MAX(data_facts(self)->use.history, 1);
    sampler->every = count_or(self, call, 0, 1);
    sampler->reach = count_or(self, call, 1, MAX(sampler->frames - sampler->length, 1));
    sampler->anywhere = call->given[1].kind != VALUE_NONE;
    return call->given[2];
  case SAMPLER_FRAMES:
    sampler->stride = count_or(self, call, 0, 1);
    sampler->anywhere = true;
    return call->given[1];
  case SAMPLER_WINDOWS:
    sampler->spacing = count_or(self, call, 1, 1);
    sampler->length = count_or(self, call, 0, (sampler->frames - 1) / sampler->spacing + 1);
    sampler->stride = count_or(self, call, 2, 1);
    sampler->anywhere = call->given[0].kind != VALUE_NONE;
    return call->given[3];
  }
  g_assert_not_reached();
}

static Sampler evaluate_sampler(Elaborator *self, Scope *scope, const Syntax *call) {
  Value callee = evaluate(self, scope, syntax_child(call, 0));
  if (callee.kind != VALUE_SAMPLER)
    fail(self, "'from' needs a sampler of the data, such as runs.pairs(), not %s",
         describe_value(self, callee));
  Arguments arguments = evaluate_arguments(self, scope, syntax_child(call, 1));
  self->location = call->location;
  BuiltinCall matched = match_builtin(self, callee.builtin, arguments);
  DataUse use = data_facts(self)->use;
  Sampler sampler = {.kind = callee.builtin - SAMPLERS,
                     .encoded = callee.encoded,
                     .runs = use.runs,
                     .frames = use.frames,
                     .length = 1,
                     .spacing = 1,
                     .stride = 1,
                     .every = 1,
                     .place = location_place(self->module->units.arena, call->location)};
  Value fraction = read_arguments(self, &matched, &sampler);
  if (fraction.kind == VALUE_NONE)
    fraction = number_value(1);
  if (fraction.kind != VALUE_NUMBER || !(fraction.number > 0 && fraction.number <= 1))
    fail(self, "fraction must be above 0 and at most 1, not %s", describe_value(self, fraction));
  expect_room(self, &sampler);
  sampler.count = sampler_count(&sampler);
  sampler.epoch = MAX(llround(fraction.number * (double)sampler.count), 1);
  return sampler;
}

static Values sampled_tensors(Elaborator *self, const Sampler *sampler) {
  StateKind kind = sampler->encoded ? STATE_LATENT : STATE_FIELD;
  int64_t frames = sampler->kind == SAMPLER_PAIRS     ? data_facts(self)->use.history
                   : sampler->kind == SAMPLER_WINDOWS ? sampler->length
                                                      : 0;
  Values tensors = {0};
  VECTOR_PUSH(self->arena, tensors, input_states(self, INPUT_START, kind, frames));
  if (sampler->kind == SAMPLER_PAIRS) {
    VECTOR_PUSH(self->arena, tensors, input_vector(self, INPUT_LEAD_TIME, self->batch, "batch"));
    VECTOR_PUSH(self->arena, tensors, input_states(self, INPUT_TARGET, kind, 0));
  }
  return tensors;
}

void execute_sample(Elaborator *self, Scope *scope, const Syntax *node) {
  const Syntax *names = syntax_child(node, 0);
  expect_stage(self, scope, "sample");
  if (self->stage->sampler.place)
    fail(self, "a stage samples only once");
  const Sampler *sampler = &self->stage->sampler;
  self->stage->sampler = evaluate_sampler(self, scope, syntax_child(node, 1));
  begin_operation(self, names->location);
  Values given = sampled_tensors(self, sampler);
  if (names->children.count < given.count || names->children.count > given.count + 1)
    fail(self, "%s gives %s, and then the case if there is a name for it", SAMPLERS[sampler->kind].name,
         given.count == 1 ? "one tensor" : "three tensors: the start, the lead time and the target");
  VECTOR_PUSH(self->arena, given, (Value){.kind = VALUE_CASE});
  for (int i = 0; i < names->children.count; i++)
    bind_name(self, scope, syntax_child(names, i)->text, given.items[i]);
}
