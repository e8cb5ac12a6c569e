// Opening, saving and inspecting a module. Its graphs are built in training.c, prediction.c and entry.c.
#include "compiler/frontend/elaborator.h"

#include <string.h>

static Module *module_create(void) {
  Module *module = g_new0(Module, 1);
  module->constants = json_object();
  module->defines = json_object();
  module->requests = json_array();
  module->parameter_shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  return module;
}

void module_destroy(Module *module) {
  if (!module)
    return;
  units_clear(&module->units);
  json_decref(module->constants);
  json_decref(module->defines);
  json_decref(module->requests);
  g_hash_table_unref(module->parameter_shapes);
  arena_destroy(module->summary_arena);
  g_free(module);
}

static bool report_unknown_constant(const Units *units, const char *name, GError **error) {
  const Syntax *tree = units->main->tree;
  Suggestion suggestion = {.wanted = name};
  g_autoptr(GString) known = g_string_new(NULL);
  for (int i = 0; i < tree->children.count; i++)
    if (syntax_child(tree, i)->kind == SYNTAX_CONST) {
      suggestion_offer(&suggestion, syntax_child(tree, i)->text);
      g_string_append_printf(known, "%s%s", known->len ? ", " : "; its constants are ",
                             syntax_child(tree, i)->text);
    }
  return fail_with(error, "-D %s: %s has no constant '%s'%s", name, units->main->source->name, name,
                   suggestion.best ? suggestion_text(units->arena, &suggestion) : known->str);
}

static bool add_define(Module *module, const char *define, GError **error) {
  g_autofree char *name = g_utf8_make_valid(define, -1);
  char *equals = strchr(name, '=');
  if (!equals)
    return fail_with(error, "-D %s: expected name=value", name);
  *equals = '\0';
  const Syntax *declaration = unit_declaration(module->units.main, g_strstrip(name));
  if (!declaration || declaration->kind != SYNTAX_CONST)
    return report_unknown_constant(&module->units, name, error);
  json_object_set_new(module->defines, name, json_string(equals + 1));
  return true;
}

static void add_stage(Elaborator *self, const Syntax *declaration) {
  Module *module = self->module;
  if (module->stages.count == MAX_STAGES)
    fail_at(self, declaration->location, "a file may have at most %d stages", MAX_STAGES);
  for (int i = 0; i < module->stages.count && !g_str_equal(declaration->text, "train"); i++)
    if (g_str_equal(module->stages.items[i]->text, declaration->text))
      fail_at(self, declaration->location, "there is already a stage called '%s'", declaration->text);
  VECTOR_PUSH(module->units.arena, module->stages, declaration);
}

static void request_data(Elaborator *self, const Syntax *declaration) {
  const Syntax *source = syntax_child(declaration, 0), *callee = syntax_child(source, 0);
  if (callee->kind != SYNTAX_NAME ||
      !(g_str_equal(callee->text, "file") || g_str_equal(callee->text, "generate")))
    fail_at(self, source->location, "data comes from file(...) or from generate(...)");
  self->module->data = make_request(self, file_scope(self, self->module->units.main), source, callee->text);
}

// Everything that does not have to wait for the data.
static void survey(Elaborator *self, void *unused G_GNUC_UNUSED) {
  Module *module = self->module;
  const Unit *unit = module->units.main;
  for (int i = 0; i < unit->tree->children.count; i++) {
    const Syntax *node = syntax_child(unit->tree, i);
    if (node->kind == SYNTAX_DATA && module->data_declaration)
      fail_at(self, node->location, "a file has one data set, and '%s' is already declared",
              module->data_declaration->text);
    if (node->kind == SYNTAX_DATA)
      module->data_declaration = node;
    if (node->kind == SYNTAX_TRAIN)
      add_stage(self, node);
    module->model_count += node->kind == SYNTAX_MODEL;
  }
  for (int i = 0; i < unit->tree->children.count; i++)
    if (syntax_child(unit->tree, i)->kind == SYNTAX_CONST)
      declared_value(self, unit, syntax_child(unit->tree, i));
  check_entry_points(self);
  if (module->data_declaration)
    request_data(self, module->data_declaration);
}

static bool run_without_data(Module *module, Task *task, GError **error) {
  g_autoptr(Graph) scratch = elaborate(module, NULL, task, NULL, error);
  return scratch != NULL;
}

Module *module_open(const char *path, const char *const *defines, GError **error) {
  g_autoptr(Module) module = module_create();
  if (!units_load(&module->units, path, error))
    return NULL;
  for (; defines && *defines; defines++)
    if (!add_define(module, *defines, error))
      return NULL;
  if (!run_without_data(module, reject_unbound_names, error))
    return NULL;
  return run_without_data(module, survey, error) ? g_steal_pointer(&module) : NULL;
}

json_t *module_save(const Module *module) {
  return json_pack("{s:o, s:o}", "constants", json_deep_copy(module->constants), "files",
                   units_save(&module->units));
}

Module *module_restore(const json_t *saved, GError **error) {
  g_autoptr(Module) module = module_create();
  if (!units_restore(&module->units, json_object_get(saved, "files"), error))
    return NULL;
  if (json_object_update_new(module->constants, json_deep_copy(json_object_get(saved, "constants"))) != 0) {
    fail_with(error, "the saved constants of the model are damaged");
    return NULL;
  }
  return run_without_data(module, survey, error) ? g_steal_pointer(&module) : NULL;
}

static bool append_json(GString *out, json_t *json, GError **error) {
  g_autofree char *text = json_dumps(json, JSON_INDENT(1) | JSON_ENSURE_ASCII);
  json_decref(json);
  if (!text)
    return fail_with(error, "cannot write the syntax tree as JSON");
  g_string_append_printf(out, "%s\n", text);
  return true;
}

bool module_dump_syntax(const Module *module, DumpFormat format, GString *out, GError **error) {
  const Syntax *tree = module->units.main->tree;
  switch (format) {
  case FORMAT_TEXT:
    syntax_print_text(out, tree);
    break;
  case FORMAT_DOT:
    syntax_print_dot(out, tree);
    break;
  case FORMAT_JSON:
    return append_json(out, syntax_to_json(tree), error);
  }
  return true;
}

const Request *module_data(const Module *module) {
  return module->data_declaration ? &module->data : NULL;
}

int module_stage_count(const Module *module) {
  return module->stages.count;
}

const char *module_stage_name(const Module *module, int stage) {
  return module->stages.items[stage]->text;
}

const BlockSummary *module_blocks(const Module *module, int *count) {
  *count = module->summary_count;
  return module->summaries;
}
