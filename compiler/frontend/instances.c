// The names of instances. A parameter is known by its path alone, so the rules here are all that stands
// between a slip of the pen and two layers that share their weights in silence.
//
// A block's body runs as soon as its instance has a path, which is normally at the assignment that stores
// it; an instance that is used sooner runs its body then.
#include "compiler/frontend/elaborator.h"

#include <string.h>

enum { NAMING_EFFORT = 32 };

const char *join_path(Elaborator *self, const char *path, const char *name) {
  const char *joined = arena_printf(self->arena, "%s%s%s", path, *path && *name ? "." : "", name);
  spend_on_text(self, joined);
  return joined;
}

bool claim_name(Elaborator *self, const Scope *scope, const char *name) {
  spend(self, NAMING_EFFORT);
  return g_hash_table_add(self->claims, arena_printf(self->arena, "%p %s", (const void *)scope, name));
}

// The same statement in another call of its method may take the place again. Nothing else may.
static Place *take_place(Elaborator *self, const Instance *instance, Place *parent) {
  const char *path = join_path(self, parent ? parent->summary.path : "", instance->name);
  if (strlen(path) > MAX_PATH_BYTES)
    fail_at(self, instance->site->location, "instances are nested too deeply; does a block contain itself?");
  Place *place = g_hash_table_lookup(self->places, path);
  if (place && (place->site != instance->site || place->block != instance->block))
    fail_at(
        self, instance->site->location,
        "'%s' already names the %s at %s, and the two would share their weights; give this one another name, "
        "or keep both in a list",
        path, place->block->text, location_place(self->arena, place->site->location));
  if (place)
    return place;
  place = ARENA_NEW(self->arena, Place, 1);
  *place = (Place){.parent = parent,
                   .site = instance->site,
                   .block = instance->block,
                   .summary = {.path = path,
                               .block = instance->block->text,
                               .depth = parent ? parent->summary.depth + 1 : 0}};
  g_hash_table_insert(self->places, (char *)path, place);
  return place;
}

Place *instance_place(Elaborator *self, Instance *instance) {
  if (instance->place || !instance->name)
    return instance->place;
  descend(self, self->location);
  Place *parent = instance->owner ? instance_place(self, instance->owner) : NULL;
  ascend(self);
  if (parent || !instance->owner)
    instance->place = take_place(self, instance, parent);
  return instance->place;
}

static void name_instance(Elaborator *self, const Scope *scope, const char *name, Instance *instance,
                          const Syntax *site) {
  if (instance->name)
    return;
  if (!claim_name(self, scope, name))
    fail_at(
        self, site->location,
        "'%s' already names another instance, and the two would share their weights; keep them in a list, as "
        "in layers = [%s(...) for _ in range(n)]",
        name, instance->block->text);
  instance->owner = scope->instance;
  instance->name = name;
  instance->site = site;
  if (instance_place(self, instance))
    build_instance(self, instance);
}

void name_instances(Elaborator *self, const Scope *scope, const char *name, Value value, const Syntax *site) {
  if (value.kind == VALUE_INSTANCE)
    name_instance(self, scope, name, value.instance, site);
  if (!has_items(value))
    return;
  spend(self, value.list->count);
  for (int i = 0; i < value.list->count; i++) {
    Value item = value.list->items[i];
    if (item.kind != VALUE_INSTANCE && !has_items(item))
      continue;
    const char *key = value.list->names ? value.list->names[i] : arena_printf(self->arena, "%d", i);
    name_instances(self, scope, join_path(self, name, key), item, site);
  }
}

// An instance that was passed in, as in Residual(Linear(4)), and that the body did not store.
static void name_arguments(Elaborator *self, const Instance *instance) {
  const Syntax *formals = definition_formals(instance->block);
  for (int i = 0; i < formals->children.count; i++) {
    const Syntax *formal = syntax_child(formals, i);
    name_instances(self, instance->scope, formal->text,
                   own_binding(self, instance->scope, formal->text)->value, formal);
  }
}

void build_instance(Elaborator *self, Instance *instance) {
  if (instance->built)
    return;
  instance->built = true;
  const Frame *frame = self->frame;
  Location location = self->location;
  Place *outer = self->context.place, *place = instance_place(self, instance);
  descend(self, location);
  self->frame = instance->creation;
  switch_place(self, place ? place : outer);
  run_body(self, instance->scope, syntax_child(instance->block, 1));
  name_arguments(self, instance);
  switch_place(self, outer);
  ascend(self);
  self->frame = frame;
  self->location = location;
}

Value instance_member(Elaborator *self, Instance *instance, const char *name) {
  build_instance(self, instance);
  const Binding *member = own_binding(self, instance->scope, name);
  if (member)
    return member->value;
  Suggestion suggestion = {.wanted = name};
  for (int i = 0; i < instance->scope->bindings.count; i++)
    suggestion_offer(&suggestion, instance->scope->bindings.items[i].name);
  fail(self, "%s has no member '%s'%s", instance->block->text, name,
       suggestion_text(self->arena, &suggestion));
}
