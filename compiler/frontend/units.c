#include "compiler/frontend/units.h"

#include "compiler/ir/diagnostic.h"
#include "compiler/ir/embedded.h"
#include "grammar/parse.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *module_name(Arena *arena, const char *path) {
  g_autofree char *name = g_path_get_basename(path);
  int length = (int)(strlen(name) - (g_str_has_suffix(name, ".nsm") ? strlen(".nsm") : 0));
  return arena_printf(arena, "%.*s", length, name);
}

static bool is_import(const Syntax *node) {
  return node->kind == SYNTAX_IMPORT || node->kind == SYNTAX_IMPORT_PATH;
}

static bool declares_name(const Syntax *node) {
  return !is_import(node) && node->kind != SYNTAX_TRAIN;
}

const Syntax *unit_declaration(const Unit *unit, const char *name) {
  return g_hash_table_lookup(unit->declarations, name);
}

static bool index_declarations(Unit *unit, GError **error) {
  static const char *const ENTRY_POINTS[] = {"forward", "predict", "advance", "predict_frames",
                                             "encode",  "decode",  NULL};
  for (int i = 0, imports = 0; i < unit->tree->children.count; i++) {
    const Syntax *node = syntax_child(unit->tree, i);
    if (is_import(node) && ++imports > MAX_NAMES)
      return diagnose(error, node->location, "a file may have at most %d imports", MAX_NAMES);
    if (!declares_name(node))
      continue;
    if (node->kind == SYNTAX_METHOD && !g_strv_contains(ENTRY_POINTS, node->text))
      return diagnose(
          error, node->location,
          "only forward, predict, advance, predict_frames, encode and decode are declared this way: "
          "write 'fn %s' for a function",
          node->text);
    const Syntax *earlier = unit_declaration(unit, node->text);
    if (earlier)
      return diagnose(error, node->location, "'%s' is already declared on line %d", node->text,
                      earlier->location.line);
    g_hash_table_insert(unit->declarations, (char *)node->text, (Syntax *)node);
  }
  return true;
}

// Loading recurses once for each import, so this also bounds the stack.
static bool admit_source(Units *units, const Source *source, GError **error) {
  units->bytes += strlen(source->text);
  if (units->all.count == MAX_FILES)
    return fail_with(error, "%s: a program may have at most %d files", source->name, MAX_FILES);
  return units->bytes <= MAX_SOURCE_BYTES ||
         fail_with(error, "%s: the files of a program may hold at most %d MiB together", source->name,
                   MAX_SOURCE_BYTES >> 20);
}

// A NULL source stands for an error that is already set.
static Unit *add_unit(Units *units, const Source *source, bool in_library, GError **error) {
  const Syntax *tree =
      source && admit_source(units, source, error) ? parse_source(units->arena, source, error) : NULL;
  if (!tree)
    return NULL;
  Unit *unit = ARENA_NEW(units->arena, Unit, 1);
  *unit = (Unit){.source = source,
                 .tree = tree,
                 .in_library = in_library,
                 .declarations = g_hash_table_new(g_str_hash, g_str_equal),
                 .number = units->all.count};
  VECTOR_PUSH(units->arena, units->all, unit);
  return index_declarations(unit, error) ? unit : NULL;
}

static void add_import(Units *units, Unit *unit, const Syntax *node, const Unit *imported) {
  VECTOR_PUSH(units->arena, unit->imports,
              (Import){node->text, module_name(units->arena, node->text), imported});
}

// ---- Loading from files and from the library

typedef struct {
  const char *path, *identity;
  const char *library_text; // NULL for a user's file
} Address;

// The identity is NULL if there is no such file.
static Address file_address(Arena *arena, const char *path) {
  g_autofree char *real = realpath(path, NULL);
  return (Address){.path = path, .identity = real ? arena_printf(arena, "%s", real) : NULL};
}

static Address library_address(Arena *arena, const char *name) {
  const char *text = embedded_text(EMBEDDED_MODELS, arena_printf(arena, "%s.nsm", name));
  const char *path = arena_printf(arena, "models/%s.nsm", name);
  return (Address){path, text ? path : NULL, text};
}

static const char *path_beside(Arena *arena, const char *file, const char *relative) {
  const char *slash = g_path_is_absolute(relative) ? NULL : strrchr(file, '/');
  return arena_printf(arena, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, relative);
}

static Address find_import(Arena *arena, Address importer, const Syntax *node) {
  if (node->kind == SYNTAX_IMPORT_PATH)
    return file_address(arena, path_beside(arena, importer.path, node->text));
  if (!importer.library_text) {
    Address sibling =
        file_address(arena, path_beside(arena, importer.path, arena_printf(arena, "%s.nsm", node->text)));
    if (sibling.identity && g_strcmp0(sibling.identity, importer.identity) != 0)
      return sibling;
  }
  return library_address(arena, node->text);
}

static bool report_missing_import(Arena *arena, Address importer, const Syntax *node, GError **error) {
  if (node->kind == SYNTAX_IMPORT_PATH)
    return diagnose(error, node->location, "there is no file %s",
                    path_beside(arena, node->location.source->name, node->text));
  Suggestion suggestion = {.wanted = node->text};
  for (const EmbeddedFile *file = EMBEDDED_MODELS; file->name; file++)
    suggestion_offer(&suggestion, module_name(arena, file->name));
  g_autoptr(GDir) folder = g_dir_open(path_beside(arena, importer.path, "."), 0, NULL);
  for (const char *name; folder && (name = g_dir_read_name(folder));)
    if (g_str_has_suffix(name, ".nsm") && strcmp(module_name(arena, name), node->text) != 0)
      suggestion_offer(&suggestion, module_name(arena, name));
  return diagnose(error, node->location, "there is no module '%s' beside this file or in the library%s",
                  node->text, suggestion_text(arena, &suggestion));
}

static const Unit *find_loaded(const Units *units, Address address) {
  for (int i = 0; i < units->all.count; i++)
    if (g_strcmp0(units->all.items[i]->identity, address.identity) == 0)
      return units->all.items[i];
  return NULL;
}

// The files that are still loading are exactly the chain of imports that led here.
static bool report_cycle(const Units *units, const Unit *first, const Syntax *node, GError **error) {
  g_autoptr(GString) chain = g_string_new(NULL);
  for (int i = first->number; i < units->all.count; i++)
    if (units->all.items[i]->loading)
      g_string_append_printf(chain, "%s imports ", units->all.items[i]->source->name);
  g_string_append(chain, first->source->name);
  if (node->kind != SYNTAX_IMPORT_PATH && library_address(units->arena, node->text).identity)
    g_string_append_printf(chain, ", which hides the library's %s; rename that file", node->text);
  return diagnose(error, node->location, "the imports form a cycle: %s", chain->str);
}

static const Unit *load(Units *units, Address address, GError **error);

static bool load_import(Units *units, Unit *unit, Address importer, const Syntax *node, GError **error) {
  Address address = find_import(units->arena, importer, node);
  if (!address.identity)
    return report_missing_import(units->arena, importer, node, error);
  // Errors quote a file and model files keep it, so a program must not reach just any; and a pipe would hang.
  if (!address.library_text &&
      !(g_str_has_suffix(address.identity, ".nsm") && g_file_test(address.identity, G_FILE_TEST_IS_REGULAR)))
    return diagnose(error, node->location,
                    "only a regular file whose name ends in .nsm can be imported, not %s", address.identity);
  const Unit *imported = find_loaded(units, address);
  if (imported && imported->loading)
    return report_cycle(units, imported, node, error);
  if (!imported && !(imported = load(units, address, error)))
    return false;
  add_import(units, unit, node, imported);
  return true;
}

static const Unit *load(Units *units, Address address, GError **error) {
  const char *text = address.library_text;
  const Source *source = text ? source_create(units->arena, address.path, text, strlen(text), error)
                              : source_read(units->arena, address.path, error);
  Unit *unit = add_unit(units, source, text != NULL, error);
  if (!unit)
    return NULL;
  unit->identity = address.identity;
  unit->loading = true;
  for (int i = 0; i < unit->tree->children.count; i++) {
    const Syntax *node = syntax_child(unit->tree, i);
    if (is_import(node) && !load_import(units, unit, address, node, error))
      return NULL;
  }
  unit->loading = false;
  return unit;
}

bool units_load(Units *units, const char *path, GError **error) {
  units->arena = arena_create();
  units->core = load(units, library_address(units->arena, "core"), error);
  units->main = units->core ? load(units, file_address(units->arena, path), error) : NULL;
  return units->main != NULL;
}

void units_clear(Units *units) {
  for (int i = 0; i < units->all.count; i++)
    g_hash_table_unref(units->all.items[i]->declarations);
  arena_destroy(units->arena);
}

const char *library_module_declaring(Arena *arena, const char *name) {
  for (const EmbeddedFile *file = EMBEDDED_MODELS; file->name; file++) {
    if (!strstr(file->text, name))
      continue;
    const Syntax *tree =
        parse_source(arena, source_create(arena, file->name, file->text, strlen(file->text), NULL), NULL);
    for (int i = 0; tree && i < tree->children.count; i++)
      if (declares_name(syntax_child(tree, i)) && strcmp(syntax_child(tree, i)->text, name) == 0)
        return module_name(arena, file->name);
  }
  return NULL;
}

// ---- Saving and restoring. The first file is the core and the second the main one, as units_load leaves
// them.

json_t *units_save(const Units *units) {
  json_t *files = json_array();
  for (int i = 0; i < units->all.count; i++) {
    const Unit *unit = units->all.items[i];
    json_t *imports = json_object();
    for (int j = 0; j < unit->imports.count; j++)
      json_object_set_new(imports, unit->imports.items[j].written,
                          json_integer(unit->imports.items[j].unit->number));
    json_array_append_new(files, json_pack("{s:s, s:b, s:o, s:s}", "name", unit->source->name, "library",
                                           unit->in_library, "imports", imports, "text", unit->source->text));
  }
  return files;
}

static bool report_damage(GError **error) {
  return fail_with(error, "the saved source of the model is damaged");
}

static bool restore_unit(Units *units, const json_t *file, GError **error) {
  const char *name = json_string_value(json_object_get(file, "name"));
  const char *text = json_string_value(json_object_get(file, "text"));
  if (!name || strlen(name) > PATH_MAX || !text)
    return report_damage(error);
  const Source *source = source_create(units->arena, name, text, strlen(text), error);
  return add_unit(units, source, json_is_true(json_object_get(file, "library")), error) != NULL;
}

static bool restore_imports(Units *units, Unit *unit, const json_t *imports, GError **error) {
  for (int i = 0; i < unit->tree->children.count; i++) {
    const Syntax *node = syntax_child(unit->tree, i);
    if (!is_import(node))
      continue;
    const json_t *number = json_object_get(imports, node->text);
    if (!json_is_integer(number) || json_integer_value(number) < 0 ||
        json_integer_value(number) >= units->all.count)
      return report_damage(error);
    add_import(units, unit, node, units->all.items[json_integer_value(number)]);
  }
  return true;
}

bool units_restore(Units *units, const json_t *saved, GError **error) {
  units->arena = arena_create();
  for (size_t i = 0; i < json_array_size(saved); i++)
    if (!restore_unit(units, json_array_get(saved, i), error))
      return false;
  if (units->all.count < 2)
    return report_damage(error);
  for (int i = 0; i < units->all.count; i++)
    if (!restore_imports(units, units->all.items[i], json_object_get(json_array_get(saved, i), "imports"),
                         error))
      return false;
  units->core = units->all.items[0];
  units->main = units->all.items[1];
  return true;
}
