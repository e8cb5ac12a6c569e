// The shapes and costs of each instance, for module_blocks. A cost counts for its place and all above it.
#include "compiler/frontend/elaborator.h"

#include <string.h>

enum { LONGEST_SHAPES = 100 };

static void add_saturating(int64_t *total, int64_t amount) {
  if (__builtin_add_overflow(*total, amount, total))
    *total = INT64_MAX;
}

void switch_place(Elaborator *self, Place *place) {
  int64_t flops = 0;
  for (; self->counted_nodes < self->graph->nodes.count; self->counted_nodes++)
    add_saturating(&flops, op_product_flops(graph_node(self->graph, self->counted_nodes)));
  for (Place *above = self->context.place; above && flops; above = above->parent)
    add_saturating(&above->summary.flops, flops);
  self->context.place = place;
}

// An owner is listed before its members, even if only they are called.
static void list_place(Elaborator *self, Place *place) {
  if (!place || place->listed)
    return;
  list_place(self, place->parent);
  place->listed = true;
  place->summary.input = place->summary.output = "";
  VECTOR_PUSH(self->arena, self->called, place);
}

static int64_t tensor_bytes(Elaborator *self, Value value) {
  spend(self, 1);
  if (value.kind == VALUE_TENSOR)
    return shape_count(value.tensor->axes.shape) * (int64_t)sizeof(float);
  int64_t bytes = 0;
  for (int i = 0; has_items(value) && i < value.list->count; i++)
    bytes += tensor_bytes(self, value.list->items[i]);
  return bytes;
}

// Adds the shapes of the tensors in the value to a comma-separated text, until that is long.
static const char *append_shapes(Elaborator *self, const char *text, Value value) {
  spend(self, 1);
  if (value.kind == VALUE_TENSOR && !g_str_has_suffix(text, "...")) {
    const char *shape = strlen(text) > LONGEST_SHAPES ? "..." : value_text(self, value);
    return arena_printf(self->arena, "%s%s%s", text, *text ? ", " : "", shape);
  }
  for (int i = 0; has_items(value) && i < value.list->count; i++)
    text = append_shapes(self, text, value.list->items[i]);
  return text;
}

void summarize_entry(Elaborator *self, Place *place, Arguments arguments) {
  list_place(self, place);
  if (*place->summary.input)
    return;
  for (int i = 0; i < arguments.count; i++)
    place->summary.input = append_shapes(self, place->summary.input, arguments.items[i].value);
}

void summarize_result(Elaborator *self, Place *place, Value result) {
  if (!*place->summary.output)
    place->summary.output = append_shapes(self, "", result);
  int64_t bytes = tensor_bytes(self, result);
  spend_on_search(self, place->summary.depth);
  for (; place; place = place->parent)
    add_saturating(&place->summary.activation_bytes, bytes);
}

void summarize_parameter(Place *place, Shape shape) {
  for (; place; place = place->parent)
    place->summary.parameters += shape_count(shape);
}
