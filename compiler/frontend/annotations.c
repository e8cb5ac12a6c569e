// Shape annotations such as `x: [batch, ...space, 2 * width]`, which both check sizes and bind them.
#include "compiler/frontend/tensor.h"

#include <inttypes.h>

typedef struct {
  Elaborator *self;
  Scope *scope;
  const char *argument;
  const Syntax *pattern;
  Axes given; // as the caller named them
  Axes named;
  int spread_at, spread_count; // the entry with `...`, or one past the last; and the axes that it covers
} Annotation;

static const char *source_text(Elaborator *self, const Syntax *node) {
  Location at = node->location;
  return arena_printf(self->arena, "%.*s", at.length, at.source->text + at.offset);
}

static _Noreturn void report_mismatch(const Annotation *annotation, const Syntax *entry, const char *reason) {
  Elaborator *self = annotation->self;
  fail_at(self, entry->location, "'%s' has the shape %s, which does not match %s: %s", annotation->argument,
          axes_text(self, &annotation->given), source_text(self, annotation->pattern), reason);
}

const char *annotation_entry_name(const Syntax *entry) {
  const Syntax *node = entry->kind == SYNTAX_SPREAD ? syntax_child(entry, 0) : entry;
  return node->kind == SYNTAX_NAME ? node->text : NULL;
}

static bool is_wildcard(const Syntax *entry) {
  return entry->kind == SYNTAX_ELLIPSIS || g_strcmp0(annotation_entry_name(entry), "_") == 0;
}

static void fit_rank(Annotation *annotation) {
  const Syntax *pattern = annotation->pattern;
  int entries = pattern->children.count, rank = annotation->given.shape.rank;
  annotation->spread_at = entries;
  for (int i = 0; i < entries; i++) {
    const Syntax *entry = syntax_child(pattern, i);
    if (entry->kind != SYNTAX_SPREAD && entry->kind != SYNTAX_ELLIPSIS)
      continue;
    if (annotation->spread_at < entries)
      fail_at(annotation->self, entry->location, "an annotation may have only one '...'");
    annotation->spread_at = i;
  }
  bool spreads = annotation->spread_at < entries;
  int fixed = entries - spreads;
  annotation->spread_count = rank - fixed;
  if (rank < fixed || (rank > fixed && !spreads))
    report_mismatch(annotation, pattern,
                    arena_printf(annotation->self->arena, "it needs %s%d %s, not %d",
                                 spreads ? "at least " : "", fixed, fixed == 1 ? "axis" : "axes", rank));
}

static int first_axis(const Annotation *annotation, int entry) {
  return entry > annotation->spread_at ? entry + annotation->spread_count - 1 : entry;
}

// What the tensor has where the entry stands: a size, or a list of them.
static Value actual_sizes(const Annotation *annotation, int entry) {
  bool spread = entry == annotation->spread_at;
  Value sizes = sizes_value(annotation->self, &annotation->named, first_axis(annotation, entry),
                            spread ? annotation->spread_count : 1);
  return spread ? sizes : sizes.list->items[0];
}

static void bind_entry(Annotation *annotation, int index) {
  const Syntax *entry = syntax_child(annotation->pattern, index);
  const char *name = annotation_entry_name(entry);
  if (!name || is_wildcard(entry))
    return;
  // The library's general names, such as `rows`, would say less than the ones that the user chose.
  if (index != annotation->spread_at) {
    const char **axis_name = &annotation->named.name[first_axis(annotation, index)];
    if (!*axis_name || !annotation->scope->unit->in_library)
      *axis_name = name;
  }
  if (!visible_binding(annotation->self, annotation->scope, name))
    bind_name(annotation->self, annotation->scope, name, actual_sizes(annotation, index))->argument =
        annotation->argument;
}

// " (from 'u', which has the shape [...])", if an annotation bound the name.
static const char *provenance(const Annotation *annotation, const char *name) {
  const Binding *size = name ? visible_binding(annotation->self, annotation->scope, name) : NULL;
  const Binding *source =
      size && size->argument ? visible_binding(annotation->self, annotation->scope, size->argument) : NULL;
  if (!source || source->value.kind != VALUE_TENSOR)
    return "";
  return arena_printf(annotation->self->arena, " (from '%s', which has the shape %s)", source->name,
                      value_text(annotation->self, source->value));
}

static void check_entry(const Annotation *annotation, int index) {
  Elaborator *self = annotation->self;
  const Syntax *entry = syntax_child(annotation->pattern, index);
  if (is_wildcard(entry))
    return;
  Value wanted =
      evaluate(self, annotation->scope, entry->kind == SYNTAX_SPREAD ? syntax_child(entry, 0) : entry);
  Value actual = actual_sizes(annotation, index);
  if (values_equal(self, wanted, actual))
    return;
  const char *name = annotation_entry_name(entry);
  const char *subject = name ? name : arena_printf(self->arena, "axis %d", first_axis(annotation, index));
  const char *shown = wanted.kind == actual.kind ? value_text(self, wanted) : describe_value(self, wanted);
  report_mismatch(annotation, entry,
                  arena_printf(self->arena, "%s must be %s%s, not %s", subject, shown,
                               provenance(annotation, name), value_text(self, actual)));
}

void apply_annotation(Elaborator *self, Scope *scope, const Syntax *formal) {
  const Syntax *pattern = syntax_child(formal, 0);
  Value value = own_binding(self, scope, formal->text)->value;
  bool optional = syntax_child(formal, 1) != NULL;
  if (!pattern || (optional && value.kind == VALUE_NONE))
    return;
  if (value.kind != VALUE_TENSOR && !is_numeric(value))
    fail_at(self, formal->location, "'%s' must be a tensor %s, not %s", formal->text,
            source_text(self, pattern), describe_value(self, value));
  Annotation annotation = {.self = self, .scope = scope, .argument = formal->text, .pattern = pattern};
  if (value.kind == VALUE_TENSOR)
    annotation.given = annotation.named = value.tensor->axes;
  fit_rank(&annotation);
  // All names are bound before any entry is checked, so that [2 * width, width] works.
  for (int i = 0; i < pattern->children.count; i++)
    bind_entry(&annotation, i);
  for (int i = 0; i < pattern->children.count; i++)
    check_entry(&annotation, i);
  if (value.kind == VALUE_TENSOR)
    bind_name(self, scope, formal->text, tensor_value(self, (Tensor){value.tensor->node, annotation.named}));
}
