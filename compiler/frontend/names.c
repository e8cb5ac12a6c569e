// What a name means: a binding of an enclosing scope, else a declaration of the file, of one of its imports
// or of the core, else a builtin, else an imported module.
#include "compiler/frontend/elaborator.h"

// A scope with its bindings takes about as much memory as this many steps of any other work.
enum { SCOPE_EFFORT = 8 };

Scope *file_scope(Elaborator *self, const Unit *unit) {
  return arena_copy(self->arena, &(Scope){.kind = SCOPE_FILE, .unit = unit}, 1, sizeof(Scope));
}

Scope *nested_scope(Elaborator *self, Scope *parent, ScopeKind kind) {
  spend(self, SCOPE_EFFORT);
  Scope scope = {.kind = kind, .parent = parent, .unit = parent->unit, .instance = parent->instance};
  return arena_copy(self->arena, &scope, 1, sizeof scope);
}

Binding *own_binding(Elaborator *self, const Scope *scope, const char *name) {
  int i = 0;
  while (i < scope->bindings.count && !g_str_equal(scope->bindings.items[i].name, name))
    i++;
  spend_on_search(self, i);
  return i < scope->bindings.count ? &scope->bindings.items[i] : NULL;
}

Binding *visible_binding(Elaborator *self, const Scope *scope, const char *name) {
  Binding *binding = NULL;
  int searched = 0;
  for (; scope && !binding; scope = scope->parent, searched++)
    binding = own_binding(self, scope, name);
  spend_on_search(self, searched);
  return binding;
}

Binding *bind_name(Elaborator *self, Scope *scope, const char *name, Value value) {
  Binding *binding = own_binding(self, scope, name);
  if (!binding) {
    if (scope->bindings.count == MAX_NAMES)
      fail(self, "a function or a block may have at most %d names; keep values in a list", MAX_NAMES);
    int index = VECTOR_PUSH(self->arena, scope->bindings, (Binding){.name = name});
    binding = &scope->bindings.items[index];
  }
  binding->value = value;
  binding->argument = NULL;
  return binding;
}

// ---- Declarations

static Value evaluate_model(Elaborator *self, Scope *scope, const Syntax *declaration) {
  Value model = evaluate(self, scope, syntax_child(declaration, 0));
  bool alone = scope->unit == self->module->units.main && self->module->model_count == 1;
  name_instances(self, scope, alone ? "" : declaration->text, model, declaration);
  return model;
}

static Value evaluate_declaration(Elaborator *self, Scope *scope, const Syntax *declaration) {
  switch (declaration->kind) {
  case SYNTAX_CONST:
    return evaluate_constant(self, scope, declaration);
  case SYNTAX_MODEL:
    return evaluate_model(self, scope, declaration);
  case SYNTAX_DATA:
    if (declaration != self->module->data_declaration)
      fail(self, "'%s' is the data of an imported file, and only the main file's is loaded",
           declaration->text);
    return (Value){.kind = VALUE_DATA_SET};
  case SYNTAX_BLOCK:
    return (Value){.kind = VALUE_BLOCK, .definition = declaration, .scope = scope};
  default:
    return (Value){.kind = VALUE_FUNCTION, .definition = declaration, .scope = scope};
  }
}

Value declared_value(Elaborator *self, const Unit *unit, const Syntax *declaration) {
  void *known;
  if (g_hash_table_lookup_extended(self->globals, declaration, NULL, &known)) {
    if (!known)
      fail(self, "'%s' is defined in terms of itself", declaration->text);
    return *(const Value *)known;
  }
  g_hash_table_insert(self->globals, (Syntax *)declaration, NULL);
  Context context = self->context;
  Location location = self->location;
  switch_place(self, NULL);
  self->context = (Context){0};
  Value value = evaluate_declaration(self, file_scope(self, unit), declaration);
  switch_place(self, context.place);
  self->context = context;
  self->location = location;
  g_hash_table_insert(self->globals, (Syntax *)declaration, arena_copy(self->arena, &value, 1, sizeof value));
  return value;
}

// ---- Looking up

static void offer_declarations(Suggestion *suggestion, const Unit *unit) {
  for (int i = 0; i < unit->tree->children.count; i++) {
    const char *name = syntax_child(unit->tree, i)->text;
    if (unit_declaration(unit, name))
      suggestion_offer(suggestion, name);
  }
}

static const Unit *imported_as(const Unit *unit, const char *alias) {
  for (int i = 0; i < unit->imports.count; i++)
    if (g_str_equal(unit->imports.items[i].alias, alias))
      return unit->imports.items[i].unit;
  return NULL;
}

static _Noreturn void report_unknown_name(Elaborator *self, const Unit *unit, const Scope *scope,
                                          const char *name) {
  const char *home = library_module_declaring(self->arena, name);
  if (home && imported_as(unit, home))
    fail(self, "unknown name '%s'; the library's %s has it, but the file %s hides that module", name, home,
         imported_as(unit, home)->source->name);
  if (home)
    fail(self, "unknown name '%s'; it is in the library: add 'import %s'", name, home);
  Suggestion suggestion = {.wanted = name};
  for (; scope; scope = scope->parent)
    for (int i = 0; i < scope->bindings.count; i++)
      suggestion_offer(&suggestion, scope->bindings.items[i].name);
  offer_declarations(&suggestion, unit);
  for (int i = 0; i < unit->imports.count; i++) {
    offer_declarations(&suggestion, unit->imports.items[i].unit);
    suggestion_offer(&suggestion, unit->imports.items[i].alias);
  }
  offer_declarations(&suggestion, self->module->units.core);
  for (const Builtin *builtin = BUILTINS; builtin->name; builtin++)
    suggestion_offer(&suggestion, builtin->name);
  const char *const literals[] = {"true", "false", "none"};
  for (size_t i = 0; i < G_N_ELEMENTS(literals); i++)
    suggestion_offer(&suggestion, literals[i]);
  fail(self, "unknown name '%s'%s", name, suggestion_text(self->arena, &suggestion));
}

// The import of `unit` that declares the name, else the core if it does, else NULL.
static const Unit *providing_unit(Elaborator *self, const Unit *unit, const char *name) {
  const Import *found = NULL;
  spend(self, unit->imports.count / 2);
  for (int i = 0; i < unit->imports.count; i++) {
    const Import *import = &unit->imports.items[i];
    if (!unit_declaration(import->unit, name))
      continue;
    if (found && found->unit != import->unit)
      fail(self, "'%s' is ambiguous: write %s.%s or %s.%s", name, found->alias, name, import->alias, name);
    found = import;
  }
  if (found)
    return found->unit;
  return unit_declaration(self->module->units.core, name) ? self->module->units.core : NULL;
}

bool is_declared(Elaborator *self, const Unit *unit, const char *name) {
  return unit_declaration(unit, name) || providing_unit(self, unit, name);
}

static const Builtin *find_builtin(const char *name) {
  for (const Builtin *builtin = BUILTINS; builtin->name; builtin++)
    if (g_str_equal(builtin->name, name))
      return builtin;
  return NULL;
}

void expect_known_name(Elaborator *self, const Scope *scope, const char *name) {
  const Unit *file = scope->unit;
  if (!visible_binding(self, scope, name) && !is_declared(self, file, name) && !find_builtin(name) &&
      !imported_as(file, name))
    report_unknown_name(self, file, scope, name);
}

Value look_up(Elaborator *self, const Scope *scope, const char *name) {
  const Unit *file = scope->unit;
  const Binding *binding = visible_binding(self, scope, name);
  if (binding)
    return binding->value;
  if (unit_declaration(file, name))
    return module_member(self, file, name);
  const Unit *provider = providing_unit(self, file, name);
  if (provider)
    return module_member(self, provider, name);
  const Builtin *builtin = find_builtin(name);
  if (builtin)
    return (Value){.kind = VALUE_BUILTIN, .builtin = builtin};
  const Unit *module = imported_as(file, name);
  if (!module)
    report_unknown_name(self, file, scope, name);
  return (Value){.kind = VALUE_MODULE, .module = module};
}

const Unit *look_up_module(Elaborator *self, const Scope *scope, const char *name) {
  spend_on_search(self, scope->unit->imports.count);
  const Unit *module = unit_declaration(scope->unit, name) ? NULL : imported_as(scope->unit, name);
  return module && !visible_binding(self, scope, name) ? module : NULL;
}

const Syntax *expect_declaration(Elaborator *self, const Unit *unit, const char *name) {
  const Syntax *declaration = unit_declaration(unit, name);
  if (declaration)
    return declaration;
  Suggestion suggestion = {.wanted = name};
  offer_declarations(&suggestion, unit);
  fail(self, "%s declares no '%s'%s", unit->source->name, name, suggestion_text(self->arena, &suggestion));
}

Value module_member(Elaborator *self, const Unit *unit, const char *name) {
  return declared_value(self, unit, expect_declaration(self, unit, name));
}
