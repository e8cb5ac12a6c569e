#include "compiler/frontend/elaborator.h"

// Each function that runs statements gives true if one of them returned, and then sets `result`.
static bool execute(Elaborator *self, Scope *scope, const Syntax *node, Value *result);

void bind_names(Elaborator *self, Scope *scope, const Syntax *names, Value value) {
  int count = names->children.count;
  if (count > 1 && (value.kind != VALUE_LIST || value.list->count != count))
    fail_at(self, names->location, "these %d names need a list of %d values, not %s", count, count,
            describe_value(self, value));
  for (int i = 0; i < count; i++)
    bind_name(self, scope, syntax_child(names, i)->text, count > 1 ? value.list->items[i] : value);
}

static void execute_assignment(Elaborator *self, Scope *scope, const Syntax *node) {
  const Syntax *names = syntax_child(node, 0);
  bind_names(self, scope, names, evaluate(self, scope, syntax_child(node, 1)));
  if (scope->kind != SCOPE_BLOCK && scope->kind != SCOPE_METHOD)
    return;
  for (int i = 0; i < names->children.count; i++) {
    const Syntax *name = syntax_child(names, i);
    name_instances(self, scope, name->text, own_binding(self, scope, name->text)->value, name);
  }
}

static bool execute_loop(Elaborator *self, Scope *scope, const Syntax *node, Value *result) {
  const List *list = expect_list(self, evaluate(self, scope, syntax_child(node, 1)), "what 'for' runs over");
  for (int i = 0; i < list->count; i++) {
    bind_names(self, scope, syntax_child(node, 0), list->items[i]);
    if (execute(self, scope, syntax_child(node, 2), result))
      return true;
  }
  return false;
}

static bool execute_branch(Elaborator *self, Scope *scope, const Syntax *node, Value *result) {
  const Syntax *branch =
      syntax_child(node, is_true(self, evaluate(self, scope, syntax_child(node, 0))) ? 1 : 2);
  return branch && execute(self, scope, branch, result);
}

static void define_function(Elaborator *self, Scope *scope, const Syntax *node) {
  if (node->kind == SYNTAX_METHOD && scope->kind != SCOPE_BLOCK)
    fail(self, "only a block has methods: write 'fn %s' for a function", node->text);
  bind_name(self, scope, node->text, (Value){.kind = VALUE_FUNCTION, .definition = node, .scope = scope});
}

static void execute_simple(Elaborator *self, Scope *scope, const Syntax *node) {
  switch (node->kind) {
  case SYNTAX_ASSIGN:
    execute_assignment(self, scope, node);
    break;
  case SYNTAX_FUNCTION:
  case SYNTAX_METHOD:
    define_function(self, scope, node);
    break;
  case SYNTAX_PARAM:
    declare_parameter(self, scope, node);
    break;
  case SYNTAX_STATE:
  case SYNTAX_STATE_LIKE:
    declare_state(self, scope, node);
    break;
  case SYNTAX_UPDATE:
    update_state(self, scope, node);
    break;
  case SYNTAX_SAMPLE:
    execute_sample(self, scope, node);
    break;
  case SYNTAX_MINIMIZE:
    execute_minimize(self, scope, node);
    break;
  default:
    evaluate(self, scope, node);
  }
}

static bool dispatch(Elaborator *self, Scope *scope, const Syntax *node, Value *result) {
  switch (node->kind) {
  case SYNTAX_BODY:
    for (int i = 0; i < node->children.count; i++)
      if (execute(self, scope, syntax_child(node, i), result))
        return true;
    return false;
  case SYNTAX_FOR:
    return execute_loop(self, scope, node, result);
  case SYNTAX_IF:
    return execute_branch(self, scope, node, result);
  case SYNTAX_RETURN:
    if (scope->kind == SCOPE_BLOCK || scope->kind == SCOPE_STAGE)
      fail(self, "'return' belongs in a function or a method");
    *result = evaluate(self, scope, syntax_child(node, 0));
    return true;
  default:
    execute_simple(self, scope, node);
    return false;
  }
}

static bool execute(Elaborator *self, Scope *scope, const Syntax *node, Value *result) {
  descend(self, node->location);
  bool returned = dispatch(self, scope, node, result);
  ascend(self);
  return returned;
}

Value run_body(Elaborator *self, Scope *scope, const Syntax *body) {
  if (body->kind != SYNTAX_BODY)
    return evaluate(self, scope, body);
  Value result = NONE;
  execute(self, scope, body, &result);
  return result;
}
