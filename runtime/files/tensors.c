#include "runtime/files/tensors.h"

#include "runtime/files/json.h"

#include <math.h>
#include <string.h>

TensorSet *tensors_create(void) {
  TensorSet *set = g_new(TensorSet, 1);
  *set = (TensorSet){.arena = arena_create(),
                     .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                     .metadata = json_object()};
  return set;
}

void tensors_destroy(TensorSet *set) {
  json_decref(set->metadata);
  g_hash_table_unref(set->by_name);
  arena_destroy(set->arena);
  g_free(set);
}

float *tensors_add(TensorSet *set, const char *name, Shape shape) {
  HostTensor tensor = {.name = arena_printf(set->arena, "%s", name),
                       .shape = shape,
                       .values = ARENA_NEW(set->arena, float, shape_count(shape))};
  VECTOR_PUSH(set->arena, set->tensors, tensor);
  g_hash_table_insert(set->by_name, (char *)tensor.name, arena_copy(set->arena, &tensor, 1, sizeof tensor));
  return tensor.values;
}

void tensors_add_copy(TensorSet *set, const char *name, const HostTensor *tensor) {
  memcpy(tensors_add(set, name, tensor->shape), tensor->values, shape_count(tensor->shape) * sizeof(float));
}

const HostTensor *tensors_find(const TensorSet *set, const char *name) {
  return g_hash_table_lookup(set->by_name, name);
}

int tensors_count(const TensorSet *set, const char *prefix) {
  int count = 0;
  for (int i = 0; i < set->tensors.count; i++)
    count += g_str_has_prefix(set->tensors.items[i].name, prefix);
  return count;
}

void tensors_set_entry(TensorSet *set, const char *key, json_t *value) {
  g_autoptr(GString) text = json_to_text(value, JSON_COMPACT | JSON_ENCODE_ANY);
  json_object_set_new(set->metadata, key, json_string(text->str));
  json_decref(value);
}

json_t *tensors_entry(const TensorSet *set, const char *key) {
  return json_loads(json_string_value(json_object_get(set->metadata, key)), JSON_DECODE_ANY, NULL);
}

const char *tensors_first_not_finite(const TensorSet *set) {
  for (int i = 0; i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    for (int64_t j = 0, count = shape_count(tensor->shape); j < count; j++)
      if (!isfinite(tensor->values[j]))
        return tensor->name;
  }
  return NULL;
}

bool tensors_check_finite(const TensorSet *set, GError **error) {
  const char *name = tensors_first_not_finite(set);
  return !name || fail_with(error, "the model's `%s` is not finite", name);
}

void tensors_copy(TensorSet *to, const char *to_prefix, const TensorSet *set, const char *prefix) {
  for (int i = 0; i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    if (!g_str_has_prefix(tensor->name, prefix))
      continue;
    g_autofree char *name = g_strconcat(to_prefix, tensor->name + strlen(prefix), NULL);
    tensors_add_copy(to, name, tensor);
  }
}

bool tensors_send(const TensorSet *set, const char *prefix, Engine *engine, GError **error) {
  for (int i = 0; i < set->tensors.count; i++) {
    const HostTensor *tensor = &set->tensors.items[i];
    if (g_str_has_prefix(tensor->name, prefix) &&
        !engine_write(engine, tensor->name, tensor->shape, tensor->values, error))
      return false;
  }
  return true;
}

bool tensors_fetch(TensorSet *set, const char *prefix, Engine *engine, GError **error) {
  g_auto(GStrv) names = engine_names(engine, prefix);
  for (char **name = names; *name; name++) {
    Shape shape;
    engine_shape(engine, *name, &shape);
    if (!engine_read(engine, *name, tensors_add(set, *name, shape), error))
      return false;
  }
  return true;
}

static bool check_variable(const TensorSet *set, const Variable *variable, GError **error) {
  const HostTensor *tensor = tensors_find(set, variable->name);
  if (tensor && shape_equal(tensor->shape, variable->shape))
    return true;
  g_autoptr(GString) message = g_string_new(NULL);
  g_string_printf(message, "`%s` %s", variable->name, tensor ? "has the shape " : "is missing");
  if (tensor)
    shape_print(message, tensor->shape);
  g_string_append(message, "; the model needs ");
  shape_print(message, variable->shape);
  return fail_with(error, "%s", message->str);
}

bool tensors_check_complete(const TensorSet *set, const char *prefix, const Graph *graph, GError **error) {
  for (int i = 0; i < graph->variables.count; i++) {
    const Variable *variable = &graph->variables.items[i];
    if (g_str_has_prefix(variable->name, prefix) && !check_variable(set, variable, error))
      return false;
  }
  return true;
}

bool tensors_check_used(const TensorSet *set, const char *prefix, const Graph *graph, GError **error) {
  for (int i = 0; i < set->tensors.count; i++) {
    const char *name = set->tensors.items[i].name;
    if (g_str_has_prefix(name, prefix) && !graph_variable(graph, name))
      return fail_with(error, "the model has no use for `%s`", name);
  }
  return true;
}
