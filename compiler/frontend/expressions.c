#include "compiler/frontend/tensor.h"

#include <string.h>

static Value evaluate_string(Elaborator *self, Scope *scope, const Syntax *node) {
  const char *text = "";
  for (int i = 0; i < node->children.count; i++) {
    Value value = evaluate(self, scope, syntax_child(node, i));
    const char *piece = value_text(self, value);
    // Numbers are far slower to format than text is to copy.
    spend(self, value.kind == VALUE_STRING ? 0 : 2 * (int64_t)strlen(piece));
    text = i == 0 ? piece : arena_printf(self->arena, "%s%s", text, piece);
    if (strlen(text) > MAX_STRING_BYTES)
      fail_at(self, node->location, "a string may hold at most %d bytes", MAX_STRING_BYTES);
    spend_on_text(self, text);
  }
  return string_value(text);
}

static const List *evaluate_spread(Elaborator *self, Scope *scope, const Syntax *node) {
  const List *list = expect_list(self, evaluate(self, scope, syntax_child(node, 0)), "what follows '...'");
  spend(self, list->count);
  return list;
}

static Value evaluate_list(Elaborator *self, Scope *scope, const Syntax *node) {
  Values items = {0};
  for (int i = 0; i < node->children.count; i++) {
    const Syntax *item = syntax_child(node, i);
    if (item->kind != SYNTAX_SPREAD) {
      VECTOR_PUSH(self->arena, items, evaluate(self, scope, item));
      continue;
    }
    const List *spread = evaluate_spread(self, scope, item);
    for (int j = 0; j < spread->count; j++)
      VECTOR_PUSH(self->arena, items, spread->items[j]);
  }
  self->location = node->location;
  return list_value(self, items.items, items.count);
}

static Value evaluate_comprehension(Elaborator *self, Scope *scope, const Syntax *node) {
  const Syntax *result = syntax_child(node, 0), *names = syntax_child(node, 1),
               *filter = syntax_child(node, 3);
  const List *list = expect_list(self, evaluate(self, scope, syntax_child(node, 2)), "what 'for' runs over");
  Values items = {0};
  for (int i = 0; i < list->count; i++) {
    Scope *iteration = nested_scope(self, scope, SCOPE_FUNCTION);
    bind_names(self, iteration, names, list->items[i]);
    if (!filter || is_true(self, evaluate(self, iteration, filter)))
      VECTOR_PUSH(self->arena, items, evaluate(self, iteration, result));
  }
  self->location = node->location;
  return list_value(self, items.items, items.count);
}

Arguments evaluate_arguments(Elaborator *self, Scope *scope, const Syntax *group) {
  Arguments arguments = {0};
  for (int i = 0, named = 0; i < group->children.count; i++) {
    const Syntax *node = syntax_child(group, i);
    const char *name = node->kind == SYNTAX_NAMED ? node->text : NULL;
    if (name && ++named > MAX_NAMES)
      fail_at(self, node->location, "a call or a record may have at most %d named values", MAX_NAMES);
    spend_on_search(self, named);
    for (int j = arguments.count - 1; j >= 0 && arguments.items[j].name; j--) {
      if (!name)
        fail_at(self, node->location, "a positional argument cannot follow a named one");
      if (g_str_equal(arguments.items[j].name, name))
        fail_at(self, node->location, "'%s' is given twice", name);
    }
    if (node->kind != SYNTAX_SPREAD) {
      Value value = evaluate(self, scope, name ? syntax_child(node, 0) : node);
      VECTOR_PUSH(self->arena, arguments, (CallArgument){name, value, node->location});
      continue;
    }
    const List *spread = evaluate_spread(self, scope, node);
    for (int j = 0; j < spread->count; j++)
      VECTOR_PUSH(self->arena, arguments, (CallArgument){NULL, spread->items[j], node->location});
  }
  return arguments;
}

static Value evaluate_record(Elaborator *self, Scope *scope, const Syntax *node) {
  Arguments fields = evaluate_arguments(self, scope, node);
  const char **names = ARENA_NEW(self->arena, const char *, fields.count);
  Value *items = ARENA_NEW(self->arena, Value, fields.count);
  for (int i = 0; i < fields.count; i++) {
    names[i] = fields.items[i].name;
    items[i] = fields.items[i].value;
  }
  self->location = node->location;
  return record_value(self, names, items, fields.count);
}

static Value record_member(Elaborator *self, Value record, const char *name) {
  spend_on_search(self, record.list->count);
  const Value *field = record_field(record.list, name);
  if (field)
    return *field;
  Suggestion suggestion = {.wanted = name};
  for (int i = 0; i < record.list->count; i++)
    suggestion_offer(&suggestion, record.list->names[i]);
  fail(self, "%s has no field '%s'%s", describe_value(self, record), name,
       suggestion_text(self->arena, &suggestion));
}

static Value evaluate_member(Elaborator *self, Scope *scope, const Syntax *node) {
  const Syntax *object = syntax_child(node, 0);
  // Before a dot, a module wins over an imported function of the same name.
  const Unit *module = object->kind == SYNTAX_NAME ? look_up_module(self, scope, object->text) : NULL;
  Value value = module ? (Value){.kind = VALUE_MODULE, .module = module} : evaluate(self, scope, object);
  begin_operation(self, node->location);
  switch (value.kind) {
  case VALUE_RECORD:
    return record_member(self, value, node->text);
  case VALUE_INSTANCE:
    return instance_member(self, value.instance, node->text);
  case VALUE_MODULE:
    return module_member(self, value.module, node->text);
  case VALUE_DATA_SET:
    return data_member(self, value, node->text);
  case VALUE_CASE:
    return case_member(self, node->text);
  case VALUE_TENSOR:
    fail(self, "a tensor has no members: operations on it are functions, as in %s(x)", node->text);
  default:
    fail(self, "%s has no members", describe_value(self, value));
  }
}

static Value evaluate_call(Elaborator *self, Scope *scope, const Syntax *node) {
  Value callee = evaluate(self, scope, syntax_child(node, 0));
  Arguments arguments = evaluate_arguments(self, scope, syntax_child(node, 1));
  self->location = node->location;
  return call_value(self, callee, arguments);
}

static Value evaluate_negation(Elaborator *self, Scope *scope, const Syntax *node) {
  Value operand = evaluate(self, scope, syntax_child(node, 0));
  begin_operation(self, node->location);
  return apply_scalar(self, SCALAR_NEG, &operand);
}

static Value evaluate_logical(Elaborator *self, Scope *scope, const Syntax *node) {
  Value left = evaluate(self, scope, syntax_child(node, 0));
  return is_true(self, left) == (node->kind == SYNTAX_OR) ? left
                                                          : evaluate(self, scope, syntax_child(node, 1));
}

static Value evaluate_operator(Elaborator *self, Scope *scope, const Syntax *node) {
  Value left = evaluate(self, scope, syntax_child(node, 0));
  Value right = evaluate(self, scope, syntax_child(node, 1));
  begin_operation(self, node->location);
  return apply_operator(self, node->kind, left, right);
}

static Value dispatch(Elaborator *self, Scope *scope, const Syntax *node) {
  switch (node->kind) {
  case SYNTAX_NUMBER:
    return number_value(node->number);
  case SYNTAX_TEXT:
    return string_value(node->text);
  case SYNTAX_STRING:
    return evaluate_string(self, scope, node);
  case SYNTAX_TRUE:
  case SYNTAX_FALSE:
    return bool_value(node->kind == SYNTAX_TRUE);
  case SYNTAX_NONE:
    return NONE;
  case SYNTAX_NAME:
    return look_up(self, scope, node->text);
  case SYNTAX_LIST:
    return evaluate_list(self, scope, node);
  case SYNTAX_COMPREHENSION:
    return evaluate_comprehension(self, scope, node);
  case SYNTAX_RECORD:
    return evaluate_record(self, scope, node);
  case SYNTAX_LAMBDA:
    return (Value){.kind = VALUE_FUNCTION, .definition = node, .scope = scope};
  case SYNTAX_ELLIPSIS:
    fail(self, "'...' stands alone only in an index, or in the annotation of an argument that is passed in");
  case SYNTAX_CALL:
    return evaluate_call(self, scope, node);
  case SYNTAX_INDEX:
    return evaluate_index(self, scope, node);
  case SYNTAX_MEMBER:
    return evaluate_member(self, scope, node);
  case SYNTAX_CONDITIONAL:
    return evaluate(self, scope,
                    syntax_child(node, is_true(self, evaluate(self, scope, syntax_child(node, 0))) ? 1 : 2));
  case SYNTAX_NOT:
    return bool_value(!is_true(self, evaluate(self, scope, syntax_child(node, 0))));
  case SYNTAX_NEGATE:
    return evaluate_negation(self, scope, node);
  case SYNTAX_OR:
  case SYNTAX_AND:
    return evaluate_logical(self, scope, node);
  default:
    return evaluate_operator(self, scope, node);
  }
}

Value evaluate(Elaborator *self, Scope *scope, const Syntax *node) {
  descend(self, node->location);
  Value value = dispatch(self, scope, node);
  ascend(self);
  // A caller that finds fault with the value then points at the expression that gave it.
  self->location = node->location;
  return value;
}
