// Finds the names that nothing could bind, in all of the text: evaluation would meet a misspelling only in
// code that runs. A scope is given every name that any of its statements binds, in whatever order or branch,
// so a name that is missing here is missing in every run.
#include "compiler/frontend/elaborator.h"

static void check_node(Elaborator *self, Scope *scope, const Syntax *node);

static void admit_names(Elaborator *self, Scope *scope, const Syntax *names) {
  for (int i = 0; i < names->children.count; i++)
    bind_name(self, scope, syntax_child(names, i)->text, NONE);
}

static void admit_formal(Elaborator *self, Scope *scope, const Syntax *formal) {
  bind_name(self, scope, formal->text, NONE);
  const Syntax *pattern = syntax_child(formal, 0);
  for (int i = 0; pattern && i < pattern->children.count; i++) {
    const char *size = annotation_entry_name(syntax_child(pattern, i));
    if (size)
      bind_name(self, scope, size, NONE);
  }
}

static void admit_statement(Elaborator *self, Scope *scope, const Syntax *node) {
  switch (node->kind) {
  case SYNTAX_FOR:
    admit_names(self, scope, syntax_child(node, 0));
    admit_statement(self, scope, syntax_child(node, 2));
    break;
  case SYNTAX_BODY:
  case SYNTAX_IF:
    for (int i = 0; i < node->children.count; i++)
      if (syntax_child(node, i))
        admit_statement(self, scope, syntax_child(node, i));
    break;
  case SYNTAX_ASSIGN:
  case SYNTAX_SAMPLE:
    admit_names(self, scope, syntax_child(node, 0));
    break;
  case SYNTAX_FUNCTION:
  case SYNTAX_METHOD:
  case SYNTAX_PARAM:
  case SYNTAX_STATE:
  case SYNTAX_STATE_LIKE:
    bind_name(self, scope, node->text, NONE);
    break;
  default:
    break;
  }
}

static void check_children(Elaborator *self, Scope *scope, const Syntax *node) {
  for (int i = 0; i < node->children.count; i++)
    check_node(self, scope, syntax_child(node, i));
}

// A function, a block or a stage. The first child of a stage holds its settings, which bind nothing.
static void check_definition(Elaborator *self, Scope *outer, const Syntax *node) {
  Scope *scope = nested_scope(self, outer, SCOPE_FUNCTION);
  const Syntax *formals = definition_formals(node);
  for (int i = 0; node->kind != SYNTAX_TRAIN && i < formals->children.count; i++)
    admit_formal(self, scope, syntax_child(formals, i));
  admit_statement(self, scope, syntax_child(node, 1));
  check_children(self, scope, node);
}

static void check_comprehension(Elaborator *self, Scope *outer, const Syntax *node) {
  check_node(self, outer, syntax_child(node, 2));
  Scope *scope = nested_scope(self, outer, SCOPE_FUNCTION);
  admit_names(self, scope, syntax_child(node, 1));
  check_node(self, scope, syntax_child(node, 0));
  check_node(self, scope, syntax_child(node, 3));
}

static void check_member(Elaborator *self, Scope *scope, const Syntax *node) {
  const Syntax *object = syntax_child(node, 0);
  const Unit *module = object->kind == SYNTAX_NAME ? look_up_module(self, scope, object->text) : NULL;
  if (module)
    expect_declaration(self, module, node->text);
  else
    check_node(self, scope, object);
}

static void check_node(Elaborator *self, Scope *scope, const Syntax *node) {
  if (!node)
    return;
  self->location = node->location;
  switch (node->kind) {
  case SYNTAX_NAME:
    expect_known_name(self, scope, node->text);
    break;
  case SYNTAX_MEMBER:
    check_member(self, scope, node);
    break;
  case SYNTAX_COMPREHENSION:
    check_comprehension(self, scope, node);
    break;
  case SYNTAX_BLOCK:
  case SYNTAX_FUNCTION:
  case SYNTAX_METHOD:
  case SYNTAX_LAMBDA:
  case SYNTAX_TRAIN:
    check_definition(self, scope, node);
    break;
  case SYNTAX_DATA: // `file` and `generate` are not values, so only the arguments hold names
    check_node(self, scope, syntax_child(syntax_child(node, 0), 1));
    break;
  default:
    check_children(self, scope, node);
  }
}

void reject_unbound_names(Elaborator *self, void *unused G_GNUC_UNUSED) {
  const Units *units = &self->module->units;
  for (int i = 0; i < units->all.count; i++)
    check_node(self, file_scope(self, units->all.items[i]), units->all.items[i]->tree);
}
