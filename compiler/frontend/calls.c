// Matching arguments to formals, and calling each kind of thing that can be called.
#include "compiler/frontend/elaborator.h"

typedef struct {
  const char *callee;
  const char *const *formals;
  int count;
  RestKind rest;
  int named_only; // how many of the last formals cannot be given by position
} Signature;

const char *definition_name(const Syntax *definition) {
  return definition->kind == SYNTAX_LAMBDA ? "fn" : definition->text;
}

const Syntax *definition_formals(const Syntax *definition) {
  return syntax_child(definition, 0);
}

static int positional_count(const Signature *signature) {
  return signature->count - signature->named_only;
}

static const char *signature_text(Elaborator *self, const Signature *signature) {
  const char *formals = "";
  for (int i = 0; i < signature->count; i++)
    formals = arena_printf(self->arena, "%s%s%s%s", formals, i ? ", " : "",
                           i == positional_count(signature) ? "*, " : "", signature->formals[i]);
  return arena_printf(self->arena, "%s(%s)", signature->callee, formals);
}

static _Noreturn void report_extra_argument(Elaborator *self, const Signature *signature,
                                            const CallArgument *argument) {
  if (!argument->name)
    fail_at(self, argument->location, "too many arguments for %s%s", signature_text(self, signature),
            signature->named_only ? "; those after '*' are given by name" : "");
  Suggestion suggestion = {.wanted = argument->name};
  for (int i = 0; i < signature->count; i++)
    suggestion_offer(&suggestion, signature->formals[i]);
  fail_at(self, argument->location, "%s has no argument '%s'%s", signature_text(self, signature),
          argument->name, suggestion_text(self->arena, &suggestion));
}

static _Noreturn void report_missing_argument(Elaborator *self, const Signature *signature, int formal) {
  fail(self, "%s needs the argument '%s'", signature_text(self, signature), signature->formals[formal]);
}

// signature->count if there is none.
static int find_formal(const Signature *signature, const char *name) {
  int formal = 0;
  while (formal < signature->count && !g_str_equal(signature->formals[formal], name))
    formal++;
  return formal;
}

// For each formal, its argument or NULL. Those that the signature takes besides go to `rest`.
static const Value **match(Elaborator *self, const Signature *signature, Arguments arguments,
                           Arguments *rest) {
  const Value **matched = ARENA_NEW(self->arena, const Value *, signature->count);
  for (int i = 0; i < arguments.count; i++) {
    const CallArgument *argument = &arguments.items[i];
    int by_position = i < positional_count(signature) ? i : signature->count;
    int formal = argument->name ? find_formal(signature, argument->name) : by_position;
    if (formal < signature->count && matched[formal])
      fail_at(self, argument->location, "'%s' is given twice", argument->name);
    if (formal < signature->count)
      matched[formal] = &argument->value;
    else if (signature->rest == (argument->name ? REST_NAMED : REST_POSITIONAL))
      VECTOR_PUSH(self->arena, *rest, *argument);
    else
      report_extra_argument(self, signature, argument);
  }
  return matched;
}

BuiltinCall match_builtin(Elaborator *self, const Builtin *builtin, Arguments arguments) {
  Signature signature = {builtin->name, builtin->formals, 0, builtin->rest, 0};
  while (signature.count < MAX_BUILTIN_FORMALS && builtin->formals[signature.count])
    signature.count++;
  BuiltinCall result = {.builtin = builtin};
  const Value **matched = match(self, &signature, arguments, &result.rest);
  for (int i = 0; i < signature.count; i++) {
    if (!matched[i] && i < builtin->required)
      report_missing_argument(self, &signature, i);
    result.given[i] = matched[i] ? *matched[i] : NONE;
  }
  return result;
}

// Binds the arguments that were given. A mistake in them is the caller's, so no frame is open yet.
static void bind_given(Elaborator *self, Scope *scope, const char *callee, const Syntax *formals,
                       Arguments arguments) {
  const char **names = ARENA_NEW(self->arena, const char *, formals->children.count);
  Signature signature = {callee, names, 0, REST_NONE, 0};
  for (int i = 0; i < formals->children.count; i++) {
    const Syntax *formal = syntax_child(formals, i);
    spend(self, 1 + i / 2);
    if (i == MAX_NAMES)
      fail_at(self, formal->location, "a function or a block may have at most %d names", MAX_NAMES);
    if (find_formal(&signature, formal->text) < signature.count)
      fail_at(self, formal->location, "two arguments are called '%s'", formal->text);
    names[signature.count++] = formal->text;
    signature.named_only += signature.named_only || formal->kind == SYNTAX_NAMED_FORMAL;
  }
  Arguments rest = {0};
  const Value **matched = match(self, &signature, arguments, &rest);
  for (int i = 0; i < signature.count; i++) {
    if (matched[i])
      bind_name(self, scope, names[i], *matched[i]);
    else if (!syntax_child(syntax_child(formals, i), 1))
      report_missing_argument(self, &signature, i);
  }
}

// Defaults come first, so that an annotation may mention any argument.
static void complete_arguments(Elaborator *self, Scope *scope, const Syntax *formals) {
  for (int i = 0; i < formals->children.count; i++) {
    const Syntax *formal = syntax_child(formals, i);
    if (!own_binding(self, scope, formal->text))
      bind_name(self, scope, formal->text, evaluate(self, scope, syntax_child(formal, 1)));
  }
  for (int i = 0; i < formals->children.count; i++)
    apply_annotation(self, scope, syntax_child(formals, i));
}

static Value run_function(Elaborator *self, Scope *scope, const Syntax *definition) {
  complete_arguments(self, scope, definition_formals(definition));
  return run_body(self, scope, syntax_child(definition, 1));
}

static Value call_function(Elaborator *self, Value function, Arguments arguments) {
  const char *name = definition_name(function.definition);
  Scope *scope = nested_scope(self, function.scope, SCOPE_FUNCTION);
  bind_given(self, scope, name, definition_formals(function.definition), arguments);
  push_frame(self, name, NULL);
  Value result = run_function(self, scope, function.definition);
  pop_frame(self);
  return result;
}

Value call_entry_point(Elaborator *self, const Syntax *declaration, Arguments arguments) {
  Scope *scope = nested_scope(self, file_scope(self, self->module->units.main), SCOPE_FUNCTION);
  self->location = declaration->location;
  bind_given(self, scope, declaration->text, definition_formals(declaration), arguments);
  Value result = run_function(self, scope, declaration);
  begin_operation(self, declaration->location);
  return result;
}

static Value call_method(Elaborator *self, Value method, Arguments arguments) {
  Instance *instance = method.scope->instance;
  const char *name = instance->block->text;
  if (!g_str_equal(method.definition->text, "forward"))
    name = join_path(self, name, method.definition->text);
  Scope *scope = nested_scope(self, method.scope, SCOPE_METHOD);
  bind_given(self, scope, name, definition_formals(method.definition), arguments);
  Place *outer = self->context.place, *place = instance_place(self, instance);
  push_frame(self, name, place ? place->summary.path : NULL);
  if (place) {
    switch_place(self, place);
    summarize_entry(self, place, arguments);
  }
  Value result = run_function(self, scope, method.definition);
  if (place && place != outer)
    summarize_result(self, place, result);
  switch_place(self, outer);
  pop_frame(self);
  return result;
}

// The body waits until the instance has a path, which a `param` in it needs: see instances.c.
static Value instantiate(Elaborator *self, Value block, Arguments arguments) {
  Instance *instance = ARENA_NEW(self->arena, Instance, 1);
  instance->block = block.definition;
  instance->scope = nested_scope(self, block.scope, SCOPE_BLOCK);
  instance->scope->instance = instance;
  bind_given(self, instance->scope, instance->block->text, definition_formals(instance->block), arguments);
  push_frame(self, instance->block->text, NULL);
  instance->creation = self->frame;
  complete_arguments(self, instance->scope, definition_formals(instance->block));
  pop_frame(self);
  return (Value){.kind = VALUE_INSTANCE, .instance = instance};
}

static Value call_builtin(Elaborator *self, const Builtin *builtin, Arguments arguments) {
  begin_operation(self, self->location);
  BuiltinCall matched = match_builtin(self, builtin, arguments);
  return builtin->run(self, &matched);
}

static _Noreturn void report_no_forward(Elaborator *self, const Instance *instance) {
  const char *methods = "";
  for (int i = 0; i < instance->scope->bindings.count; i++) {
    const Binding *member = &instance->scope->bindings.items[i];
    if (member->value.kind == VALUE_FUNCTION && member->value.definition->kind == SYNTAX_METHOD)
      methods =
          arena_printf(self->arena, "%s%s%s", methods, *methods ? ", " : "; its methods are ", member->name);
  }
  fail(self, "an instance of %s cannot be called, since it has no 'forward'%s", instance->block->text,
       methods);
}

static Value forward_method(Elaborator *self, Instance *instance) {
  build_instance(self, instance);
  if (!own_binding(self, instance->scope, "forward"))
    report_no_forward(self, instance);
  Value forward = instance_member(self, instance, "forward");
  if (forward.kind == VALUE_INSTANCE)
    fail(self, "the 'forward' of %s must be a method, not %s", instance->block->text,
         describe_value(self, forward));
  return forward;
}

Value call_value(Elaborator *self, Value callee, Arguments arguments) {
  if (callee.kind == VALUE_INSTANCE)
    callee = forward_method(self, callee.instance);
  switch (callee.kind) {
  case VALUE_FUNCTION:
    if (callee.definition->kind == SYNTAX_METHOD && callee.scope->instance)
      return call_method(self, callee, arguments);
    return call_function(self, callee, arguments);
  case VALUE_BUILTIN:
    return call_builtin(self, callee.builtin, arguments);
  case VALUE_BLOCK:
    return instantiate(self, callee, arguments);
  case VALUE_SAMPLER:
    fail(self, "a sampler is called only in 'train', as in: sample ... from runs.%s()", callee.builtin->name);
  default:
    fail(self, "cannot call %s", describe_value(self, callee));
  }
}

Value call_with(Elaborator *self, Value callee, const Value *values, int count) {
  Arguments arguments = {0};
  for (int i = 0; i < count; i++)
    VECTOR_PUSH(self->arena, arguments, (CallArgument){NULL, values[i], self->location});
  return call_value(self, callee, arguments);
}
